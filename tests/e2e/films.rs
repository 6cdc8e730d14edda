//! Animations, locally and on the farm.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use quatfarm_tests::{
    built,
    picture::Picture,
    process::Program,
    rig::{Render, Rig},
    wait::until_true,
};
use serde_json::{Value, json};

fn last_key() -> Value {
    json!({"fractal": {"c": [-0.2, 0.6, 0.2, 0.2], "slice": 0.3}, "camera": {"position": [2, 1, 3], "fov": 40}})
}

fn morph(width: u32, tiles: u32, frames: u32) -> Render {
    let mut key = last_key();
    key["frame"] = (frames - 1).into();
    Render::new("film", width, tiles).with(
        "spec.animation",
        json!({"frames": frames, "keyframes": [key]}),
    )
}

fn render_into(folder: &Path, flags: &str) -> Program {
    Program::new(built("quatfarm"))
        .args("render - -o")
        .arg(folder)
        .args(flags)
}

fn frame(folder: &Path, number: u32) -> Picture {
    Picture::decode(&fs::read(folder.join(format!("frame-{number:05}.png"))).unwrap())
}

#[test]
fn a_local_film_has_its_stills_resumes_and_keeps_to_its_own_folder() {
    let home = tempfile::tempdir().unwrap();
    let (folder, film) = (home.path().join("frames"), morph(60, 20, 12));
    let path = |number: u32| folder.join(format!("frame-{number:05}.png"));
    render_into(&folder, "--backend cpu --set animation.range=[4,6]").succeed(&film.text());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    let (kept, alone) = (path(4).metadata().unwrap().ino(), frame(&folder, 5));
    let whole = fs::read(path(5)).unwrap();
    fs::write(path(5), &whole[..whole.len() - 20]).unwrap();
    fs::write(path(6), "").unwrap();
    fs::write(path(7), &whole[..200]).unwrap();

    render_into(&folder, "--backend cpu").succeed(&film.text());
    assert_eq!(
        (
            fs::read_dir(&folder).unwrap().count(),
            path(4).metadata().unwrap().ino()
        ),
        (12, kept)
    );
    assert!(frame(&folder, 5) == alone && frame(&folder, 6) != alone);
    let still = Render::new("still", 60, 20);
    assert!(frame(&folder, 0) == Picture::local(&still.text()));
    let last = still
        .with("spec.fractal", last_key()["fractal"].clone())
        .with("spec.camera", last_key()["camera"].clone());
    assert!(frame(&folder, 11) == Picture::local(&last.text()));

    for other in [
        "--set material.ambient=0.2",
        "--set animation.frames=4 --set animation.keyframes=[]",
    ] {
        assert!(
            render_into(&folder, other)
                .fail(1, &film.text())
                .contains("is not a frame of this film")
        );
    }
    assert_eq!(path(4).metadata().unwrap().ino(), kept);

    let again = |flags: &str| {
        Program::new(built("quatfarm"))
            .args("render -o - --backend cpu")
            .args(flags)
            .arg(path(5))
            .run(b"")
    };
    assert!(Picture::decode(&again("").stdout) == alone);
    assert_eq!(
        Picture::decode(&again("--set image.width=90").stdout).width,
        90
    );
}

#[test]
fn a_slow_turntable_does_not_flicker_between_gpu_and_cpu() {
    let home = tempfile::tempdir().unwrap();
    let turntable = Render::new("film", 400, 200)
        .with("spec.image.samples", 4)
        .with("spec.scheduling", json!({}));
    let turntable = turntable.with(
        "spec.animation",
        json!({"frames": 3600, "turntable": 1, "range": [100, 105]}),
    );
    let [cpu, gpu] = ["cpu", "gpu"].map(|backend| {
        let folder = home.path().join(backend);
        render_into(
            &folder,
            &format!("--backend {backend} --allow-software-gpu"),
        )
        .succeed(&turntable.text());
        (100..=105)
            .map(|number| frame(&folder, number).rgb)
            .collect::<Vec<_>>()
    });
    let mean = |a: &[u8], b: &[u8], of: fn(f64) -> f64| {
        a.iter()
            .zip(b)
            .map(|(a, b)| of(f64::from(*a) - f64::from(*b)))
            .sum::<f64>()
            / a.len() as f64
    };
    for number in 0..5 {
        let [before, after] = if number % 2 == 0 {
            [&cpu, &gpu]
        } else {
            [&gpu, &cpu]
        };
        let (steady, mixed) = (
            [&cpu[number], &cpu[number + 1]],
            [&before[number], &after[number + 1]],
        );
        let [change, mixed_change] = [steady, mixed].map(|[a, b]| mean(a, b, f64::abs));
        let [brightening, mixed_brightening] =
            [steady, mixed].map(|[a, b]| mean(a, b, |signed| signed));
        assert!(
            change > 0.0 && mixed_change < 1.25 * change,
            "{mixed_change} against {change}"
        );
        assert!(
            (mixed_brightening - brightening).abs() < 0.05,
            "{mixed_brightening} against {brightening}"
        );
    }
}

#[test]
fn a_farm_s_frames_appear_as_they_finish_and_are_not_traced_twice() {
    let rig = Rig::start();
    let (_operator, mut stitcher, _worker) = (
        rig.operator(""),
        rig.stitcher(),
        rig.paced_worker("--tile-ms 25"),
    );
    let film = morph(41, 2, 150);
    let part = film.clone().with("spec.animation.range", [0, 19]);
    rig.apply(&part);
    let first = rig.wait_for_success(&part);
    assert_eq!((rig.s3.keys().len(), first.frames), (20, Some([0, 19])));

    rig.apply(&film);
    until_true("more frames", || rig.s3.keys().len() > 50);
    assert!(!rig.status(&film).unwrap().is_finished());
    stitcher.restart();
    let status = rig.wait_for_success(&film);
    assert_eq!(
        (&status.output, status.tiles_total),
        (&first.output, Some(300))
    );
    assert!(
        rig.traced(41).len() < 310,
        "{} tiles were traced for 300",
        rig.traced(41).len()
    );
    rig.assert_nothing_left();

    // The server has filled in its defaults, and must have left the keyframes as they were.
    let served = rig.cluster.kubectl("get jr/film -o yaml").succeed("");
    render_into(&rig.path("local"), "--backend cpu").succeed(&served);
    render_into(&rig.path("local"), "--backend cpu").succeed(&film.text());
    for number in 0..150 {
        let stored = rig.s3.read(&format!(
            "{}frame-{number:05}.png",
            status.output.as_ref().unwrap()
        ));
        assert!(
            Picture::decode(&stored) == frame(&rig.path("local"), number),
            "frame {number}"
        );
    }
}

/// The picture as release 0.1.0 wrote it, which named no revision.
fn of_the_first_revision(mut png: Vec<u8>) -> Vec<u8> {
    let keyword = b"iTXtquatfarmRevision";
    let kind = png
        .windows(keyword.len())
        .position(|bytes| bytes == keyword)
        .unwrap();
    let length = u32::from_be_bytes(png[kind - 4..kind].try_into().unwrap()) as usize;
    png.drain(kind - 4..kind + length + 8);
    png
}

#[test]
fn frames_of_another_revision_are_kept_but_never_joined() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let (film, folder) = (morph(41, 2, 3), rig.path("local"));
    let part = film.clone().with("spec.animation.range", [0, 0]);
    render_into(&folder, "").succeed(&part.text());
    let path = folder.join("frame-00000.png");
    let old = of_the_first_revision(fs::read(&path).unwrap());
    fs::write(&path, &old).unwrap();
    render_into(&folder, "").succeed(&part.text());
    let refusal = render_into(&folder, "").fail(1, &film.text());
    assert!(refusal.contains("tracer revision 1"), "{refusal}");
    assert!(fs::read(&path).unwrap() == old && fs::read_dir(&folder).unwrap().count() == 1);

    let hash = quatfarm_scene::read_manifests(film.text().as_bytes()).unwrap()[0]
        .render
        .film
        .hash();
    let key = format!("farm/default/film/{hash}/frame-00000.png");
    rig.s3.write(&key, old);
    rig.apply(&part);
    rig.wait_for_success(&part);
    rig.apply(&film);
    rig.wait_for(&film, "to name the revision", |status| {
        status
            .summary()
            .unwrap()
            .message
            .contains("tracer revision 1")
    });
    assert_eq!(rig.s3.keys(), [key.as_str()]);
    rig.s3.delete(&key);
    rig.wait_for_success(&film);
    assert_eq!(rig.s3.keys().len(), 3);
}

#[test]
fn a_bad_frame_is_refused_by_number_before_any_work() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.paced_worker(""));
    let dive = json!({"frames": 1001, "keyframes": [{"frame": 1000, "camera": {"position": [0, 0, 0.001]}}]});
    let film = Render::new("film", 41, 2)
        .with("spec.fractal.c", [0.001, 0.0, 0.0, 0.0])
        .with("spec.animation", dive);
    rig.apply(&film);
    let locally = render_into(&rig.path("local"), "").fail(1, &film.text());
    for message in [rig.wait_for_reason(&film, "InvalidScene"), locally] {
        assert!(
            message.contains("spec.camera.position: in frame 751: is inside the solid"),
            "{message}"
        );
    }
    assert!(rig.traced(41).is_empty() && !rig.path("local").exists());
}

#[test]
fn desktops_resume_a_film() {
    let rig = Rig::start();
    let _worker = rig.paced_worker("--tile-ms 10");
    let film = morph(41, 2, 30);
    render_into(&rig.path("local"), "--backend cpu").succeed(&film.text());
    render_into(
        &rig.path("lan"),
        "--backend cpu --set animation.range=[5,24]",
    )
    .succeed(&film.text());
    rig.quatfarm("render - -o")
        .arg(rig.path("lan"))
        .succeed(&film.text());
    assert!(
        (0..30).all(|number| frame(&rig.path("lan"), number) == frame(&rig.path("local"), number))
    );
    assert!(
        rig.traced(41).len() < 30,
        "{} tiles were traced for 20",
        rig.traced(41).len()
    );
}

/// The top right pixel of its first frame, as a player shows it, and what ffprobe says of its stream.
fn play(video: &Path) -> (Vec<u8>, Value) {
    let fields = "width,height,nb_frames,r_frame_rate,color_space,color_primaries";
    let probe =
        Program::new("ffprobe").args(&format!("-v error -of json -show_entries stream={fields}"));
    let stream: Value = serde_json::from_str(&probe.arg(video).succeed("")).unwrap();
    let decode =
        "-frames:v 1 -vf scale=in_color_matrix=bt709,format=rgb24,crop=1:1:iw-1:0 -f rawvideo -";
    let pixel = Program::new("ffmpeg")
        .args("-v error -i")
        .arg(video)
        .args(decode)
        .run(b"")
        .stdout;
    (pixel, stream["streams"][0].clone())
}

#[test]
fn a_flight_becomes_a_video_with_the_right_colours() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let keyframes = json!([{"frame": 3, "camera": {"orbit": {"azimuth": 180, "distance": 9}}}]);
    let film = Render::new("video", 1, 1)
        .with("spec.image", json!({"width": 65, "height": 33}))
        .with("spec.camera", json!({"orbit": {"elevation": 20}, "up": [0, 0, 1]}))
        .with("spec.lights", json!([{"followsCamera": true}]))
        .with("spec.shading.background", [0.02, 0.6, 0.05])
        .with("spec.animation", json!({"frames": 6, "range": [1, 5], "fps": 24, "loop": true, "interpolation": "flight", "keyframes": keyframes}));
    rig.apply(&film);
    let folder = rig.path("100% videos");
    fs::create_dir(&folder).unwrap();
    let local = folder.join("film.mp4");

    let refusal = render_into(&local, "")
        .under(Program::new("env").arg("PATH=/nowhere"))
        .fail(1, &film.text());
    assert!(
        refusal.contains("needs ffmpeg") && fs::read_dir(&folder).unwrap().count() == 0,
        "{refusal}"
    );
    // A run that fails at its very end leaves the frames to the next.
    std::os::unix::fs::symlink("/dev/full", &local).unwrap();
    render_into(&local, "").fail(1, &film.text());
    fs::remove_file(&local).unwrap();
    let resumed = render_into(&local, "").run(film.text().as_bytes());
    assert!(
        String::from_utf8_lossy(&resumed.stderr).contains("5 frames kept"),
        "{resumed:?}"
    );

    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    // The server's defaults and rules must leave these fields as they are.
    let read_here = quatfarm_scene::read_manifests(film.text().as_bytes()).unwrap();
    assert_eq!(
        rig.wait_for_success(&film).scene_hash,
        Some(read_here[0].render.film.hash())
    );
    let (pixel, stream) = play(&local);
    assert!(
        pixel.len() == 3
            && pixel
                .iter()
                .zip([39, 203, 63])
                .all(|(found, level)| found.abs_diff(level) <= 3),
        "{pixel:?}"
    );
    assert_eq!(
        stream,
        json!({"width": 66, "height": 34, "nb_frames": "5", "r_frame_rate": "24/1", "color_space": "bt709", "color_primaries": "bt709"})
    );
}

#[test]
fn a_camera_that_jumps_is_warned_of_here_and_in_the_status() {
    let rig = Rig::start();
    let _daemons = (rig.operator(""), rig.stitcher(), rig.worker(""));
    let keyframes = json!([{"frame": 3, "camera": {"fov": 0.1}}]);
    let film = Render::new("jump", 16, 4).with(
        "spec.animation",
        json!({"frames": 4, "keyframes": keyframes}),
    );
    rig.apply(&film);
    let here = render_into(&rig.path("frames"), "")
        .run(film.text().as_bytes())
        .stderr;
    for said in [
        String::from_utf8(here).unwrap(),
        json!(rig.wait_for_success(&film)).to_string(),
    ] {
        assert!(
            said.contains("the camera jumps at frame 3") && said.contains("flight"),
            "{said}"
        );
    }
}
