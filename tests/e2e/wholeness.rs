//! `Succeeded` and exit 0 mean that a whole, right image is there, and that nothing else was harmed.

use std::{fs, path::PathBuf};

use quatfarm_tests::{
    built,
    picture::Picture,
    process::{Process, Program},
    rig::{Render, Rig},
    wait::{until, until_true},
};
use serde_json::json;

fn film(name: &str, frames: u32) -> Render {
    Render::new(name, 64, 32).with("spec.animation", json!({"frames": frames, "turntable": 1}))
}

fn shell(folder: &tempfile::TempDir, script: &str) -> Program {
    let script = format!("cd {} && {script}", folder.path().display());
    Program::new("bash")
        .args("-o pipefail -c")
        .arg(script)
        .env("Q", built("quatfarm"))
}

#[test]
fn what_is_not_whole_in_the_store_is_rendered_again() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.paced_worker(""));
    let anew = |render: &Render| {
        rig.delete(render);
        rig.apply(render);
        rig.wait_for_success(render)
            .summary()
            .unwrap()
            .reason
            .clone()
    };
    let key_of = |url: &str| url.trim_start_matches("s3://renders/").to_owned();
    for format in ["png", "exr"] {
        let still = Render::new(format, 200, 60).with("spec.image.format", format);
        rig.apply(&still);
        let url = rig.wait_for_success(&still).output.unwrap();
        let whole = rig.s3.read(&url);
        let mut holed = whole.clone();
        holed[whole.len() / 2..][..64].fill(0x55);
        for damaged in [
            Vec::new(),
            whole[..1000].to_vec(),
            whole[..whole.len() - 1].to_vec(),
            holed,
        ] {
            rig.s3.write(&key_of(&url), damaged);
            assert_eq!(anew(&still), "Stored");
            assert!(rig.s3.read(&url) == whole);
        }
        assert_eq!(anew(&still), "AlreadyStored");
    }

    let film = film("film", 5);
    rig.apply(&film);
    let folder = rig.wait_for_success(&film).output.unwrap();
    let url = |number: usize| format!("{folder}frame-{number:05}.png");
    let frames: Vec<_> = (0..5).map(|number| rig.s3.read(&url(number))).collect();
    rig.s3.write(&key_of(&url(0)), Vec::new());
    rig.s3.write(
        &key_of(&format!("{folder}old/frame-00001.png")),
        frames[1].clone(),
    );
    rig.s3.delete(&key_of(&url(1)));
    rig.s3.write(&key_of(&url(2)), frames[3].clone());
    let before = rig.traced(64).len();
    assert_eq!(anew(&film), "Stored");
    assert!((0..5).all(|number| rig.s3.read(&url(number)) == frames[number]));
    assert!((3 * 32..4 * 32).contains(&(rig.traced(64).len() - before)));
}

#[test]
fn a_frame_that_is_deleted_in_mid_render_is_there_in_the_end() {
    let rig = Rig::start();
    let _daemons = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 20"),
    );
    rig.apply(&film("film", 6));
    let first = until("a frame", || {
        rig.s3
            .keys()
            .into_iter()
            .find(|key| key.ends_with("00000.png"))
            .ok_or(())
    });
    rig.s3.delete(&first);
    rig.wait_for_success(&film("film", 6));
    assert!(rig.s3.keys().contains(&first));
}

#[test]
fn a_render_that_stops_being_a_trial_keeps_its_image() {
    let rig = Rig::start();
    let (mut operator, _others) = (
        rig.operator(""),
        (rig.stitcher(), rig.paced_worker("--tile-ms 20")),
    );
    let trial = |name, value: &str| {
        Render::new(name, 41, 150)
            .with("metadata.annotations", json!({"quatfarm.dev/trial": value}))
    };
    let render = trial("a", "timing");
    rig.apply(&render);
    rig.wait_for_tiles(&render, 10);
    operator.kill();
    rig.cluster
        .kubectl("annotate jr a quatfarm.dev/trial-")
        .succeed("");
    operator.restart();
    rig.assert_comes_whole(&render);
    rig.apply(&trial("b", "False"));
    rig.assert_comes_whole(&trial("b", "False"));
    rig.assert_nothing_left();
}

/// A stitcher on a disk of its own, and where that disk is seen from here.
fn stitcher_on_a_disk(rig: &Rig, options: &str) -> (Process, PathBuf) {
    let mount = rig.path("disk");
    fs::create_dir_all(&mount).unwrap();
    let script = format!(
        "mount -t tmpfs -o {options} tmpfs {} && exec \"$@\"",
        mount.display()
    );
    let disk = Program::new("unshare")
        .args("--map-root-user --mount sh -c")
        .arg(script)
        .arg("sh");
    let stitcher = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store").arg(&mount).under(disk),
    );
    stitcher.wait_for_log("stitcher started");
    let seen = format!("/proc/{}/root{}", stitcher.id(), mount.display());
    (stitcher, seen.into())
}

#[test]
fn an_image_needs_little_more_room_than_its_size_and_one_that_cannot_fit_is_told_early() {
    let rig = Rig::start();
    let (read_only, _) = stitcher_on_a_disk(&rig, "ro");
    until_true("the cause", || {
        read_only
            .endpoint("/readyz")
            .1
            .contains("cannot be written")
    });
    drop(read_only);

    let ((_stitcher, disk), _operator) = (stitcher_on_a_disk(&rig, "size=40m"), rig.operator(""));
    let mut worker = rig.worker("--backend cpu");
    let exr = |name, rows: u32| {
        Render::new(name, 2000, rows / 2)
            .with("spec.image.format", "exr")
            .with("spec.scheduling.tileRows", 20)
    };
    let fits = exr("fits", 2800);
    rig.apply(&fits);
    let image = disk.join(format!(
        "default/fits/{}.exr",
        rig.wait_for_success(&fits).scene_hash.unwrap()
    ));
    let local = Program::new(built("quatfarm"))
        .args("render - -o - --backend cpu")
        .run(fits.text().as_bytes());
    assert!(local.stdout.len() > 33_000_000 && fs::read(&image).unwrap() == local.stdout);
    fs::remove_file(image).unwrap();

    let too_large = exr("too-large", 4000);
    rig.apply(&too_large);
    assert!(
        rig.wait_for_reason(&too_large, "WaitingForStore")
            .contains("needs 48.0 MB")
    );
    assert_eq!(rig.status(&too_large).unwrap().tiles_done, Some(0));
    worker.terminate();
    let _worker = rig.paced_worker("--prepared-bytes 500000 --tile-ms 200");
    let png = Render::new("png", 41, 200);
    rig.apply(&png);
    rig.wait_for_reason(&png, "MayNotFit");
    until_true("both warnings", || {
        ["MayNotFit", "WaitingForStore"]
            .iter()
            .all(|reason| rig.warnings().contains(reason))
    });
}

#[test]
fn a_local_resume_makes_a_frame_again_that_is_damaged_anywhere() {
    for format in ["png", "exr"] {
        let (home, film) = (
            tempfile::tempdir().unwrap(),
            film("a", 6).with("spec.image.format", format).text(),
        );
        let render = shell(&home, "$Q render - --backend cpu -o frames");
        render.succeed(&film);
        let paths: Vec<_> = (0..6)
            .map(|number| {
                home.path()
                    .join(format!("frames/frame-{number:05}.{format}"))
            })
            .collect();
        let frames: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
        for (fifth, (path, whole)) in paths.iter().zip(&frames).enumerate().take(5) {
            let mut damaged = whole.clone();
            damaged[whole.len() * fifth / 5..][..200].fill(0);
            damaged[whole.len() * fifth / 5 + 199] = !whole[whole.len() * fifth / 5 + 199];
            fs::write(path, damaged).unwrap();
        }
        assert!(
            String::from_utf8_lossy(&render.run(film.as_bytes()).stderr).contains("1 frame kept")
        );
        assert!(
            paths
                .iter()
                .zip(&frames)
                .all(|(path, whole)| fs::read(path).unwrap() == *whole)
        );
    }
}

#[test]
fn a_folder_takes_one_film_at_a_time_in_any_number_of_parts() {
    let home = tempfile::tempdir().unwrap();
    let endless = film("a", 9).with(
        "spec.image",
        json!({"width": 30_000, "height": 30_000, "samples": 256}),
    );
    fs::write(home.path().join("a.json"), endless.text()).unwrap();
    let start = |flags: &str, log: &str| {
        shell(
            &home,
            &format!("exec $Q render a.json --threads 1 --backend cpu -o frames {flags}"),
        )
        .start(home.path().join(log))
    };
    let mut both = [
        start("", "first"),
        start("--set fractal.slice=0.1", "second"),
    ];
    let refused = until("one to be refused", || {
        (0..2).find(|index| !both[*index].is_running()).ok_or(())
    });
    assert!(
        both[refused]
            .log()
            .contains("another film is being written")
    );
    let mut part = start(
        &format!(
            "--set animation.range=[5,8] --set fractal.slice={}",
            [0.1, 0.0][refused]
        ),
        "part",
    );
    quatfarm_tests::wait::pause(1.5);
    assert!(
        part.is_running() && both[1 - refused].is_running(),
        "{}",
        part.log()
    );
}

#[test]
fn the_output_never_destroys_the_input_or_a_log_and_its_name_chooses_the_format() {
    let (home, manifest) = (
        tempfile::tempdir().unwrap(),
        Render::new("a", 40, 20).text(),
    );
    let read = |name: &str| fs::read(home.path().join(name)).unwrap();
    fs::write(home.path().join("scene"), &manifest).unwrap();
    shell(&home, "$Q render scene -o print.png && ln -s scene link").succeed("");
    let print = read("print.png");
    for words in [
        "scene -o ./scene",
        "link -o scene",
        "- -o scene < scene",
        "print.png --set image.scale=0.1 -o print.png",
    ] {
        assert!(
            shell(&home, &format!("$Q render {words}"))
                .fail(2, "")
                .contains("is the input"),
            "{words}"
        );
    }
    assert!(read("scene") == manifest.as_bytes() && read("print.png") == print);

    shell(
        &home,
        "echo before > log && { $Q render scene -o /dev/stdout && echo after; } >> log",
    )
    .succeed("");
    assert!(read("log") == [b"before\n", &print[..], b"after\n"].concat());
    assert!(
        shell(&home, "$Q render scene -o a.STL")
            .fail(2, "")
            .contains("a .png file")
    );
    assert!(
        shell(&home, "$Q render scene -o a.exr && oiiotool --info a.exr")
            .succeed("")
            .contains("half openexr")
    );
    shell(&home, "$Q render a.exr -o again.png").succeed("");
    assert!(Picture::decode(&read("again.png")) == Picture::decode(&print));
}

#[test]
fn what_goes_wrong_at_a_shell_is_said_and_a_manifest_survives_an_image_tool() {
    let (home, render) = (tempfile::tempdir().unwrap(), Render::new("a", 400, 200));
    fs::write(home.path().join("a.json"), render.text()).unwrap();
    shell(
        &home,
        "{ sleep 0.3; $Q render a.json -o a.png --log-level debug > /dev/null; } 2>&1 | true",
    )
    .succeed("");
    let endless = "timeout 1 $Q render a.json --backend cpu -o b.png --set image.samples=1024 --set image.width=99999 --set image.height=99999";
    assert!(shell(&home, endless).fail(124, "").contains("interrupted"));

    let png = fs::read(home.path().join("a.png")).unwrap();
    let at = png
        .windows(12)
        .position(|bytes| bytes == b"iTXtquatfarm")
        .unwrap()
        - 4;
    let length = u32::from_be_bytes(png[at..at + 4].try_into().unwrap()) as usize;
    let text = [b"tEXtquatfarm\0", &png[at + 21..at + 8 + length]].concat();
    let chunk = [
        &(text.len() as u32 - 4).to_be_bytes(),
        &text[..],
        &crc32fast::hash(&text).to_be_bytes(),
    ]
    .concat();
    let (pixels, end) = png[at + 12 + length..].split_at(png.len() - at - 24 - length);
    let again = Program::new(built("quatfarm"))
        .args("render - -o -")
        .run(&[&png[..at], pixels, &chunk, end].concat());
    assert!(Picture::decode(&again.stdout) == Picture::decode(&png));

    let refusal = |input: &str| shell(&home, "$Q render -").fail(1, input);
    assert!(
        shell(&home, "oiiotool a.png -o a.jpg && $Q render a.jpg")
            .fail(1, "")
            .contains("use the original")
    );
    assert!(
        refusal("kind: JuliaRender").contains("add the line `apiVersion: quatfarm.dev/v1alpha1`")
    );
    for key in [
        json!({"frame": 1, "image": {"width": 9}}),
        json!({"frame": 1, "fractal": {"power": 3}}),
    ] {
        let film = render
            .clone()
            .with("spec.animation", json!({"frames": 2, "keyframes": [key]}));
        assert!(refusal(&film.text()).contains("cannot be keyed"));
    }
}
