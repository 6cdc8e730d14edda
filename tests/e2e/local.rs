//! `quatfarm render`, as a user at a shell meets it.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use quatfarm_tests::{
    built, in_repository, picture::Picture, process::Program, rig::Render, wait::until_true,
};

use serde_json::json;

fn quatfarm_in(folder: &Path, words: &str) -> Program {
    Program::new(built("quatfarm"))
        .args(words)
        .under(Program::new("env").arg("-C").arg(folder))
}

fn files_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn the_first_example_is_the_reference_picture() {
    let folder = tempfile::tempdir().unwrap();
    let printed = quatfarm_in(folder.path(), "render")
        .arg(in_repository("examples/paper-1.yaml"))
        .succeed("");
    assert_eq!(files_in(folder.path()), [printed.trim()]);
    assert!(printed.starts_with("paper-1-"), "{printed}");
    let file = folder.path().join(printed.trim());
    Picture::decode(&fs::read(&file).unwrap()).assert_matches_reference("paper-1");

    let plain = folder.path().join("plain");
    fs::write(&plain, "").unwrap();
    assert_eq!(
        file.metadata().unwrap().permissions().mode(),
        plain.metadata().unwrap().permissions().mode()
    );
}

#[test]
fn several_renders_go_to_a_folder_and_none_starts_before_all_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    let [short, long] =
        ["a".into(), "b".repeat(253)].map(|name: String| Render::new(&name, 9, 4).text());
    let both = format!("{short}\n---\n{long}");
    assert!(
        quatfarm_in(folder.path(), "render - -o one.png")
            .fail(2, &both)
            .contains("folder")
    );
    assert!(
        quatfarm_in(folder.path(), "render - -o a.yaml")
            .fail(2, &short)
            .contains("a .png file")
    );
    let bad = Render::new("c", 0, 4).text();
    let message = quatfarm_in(folder.path(), "render -").fail(1, &format!("{both}\n---\n{bad}"));
    assert!(message.contains("c: spec.image.width"), "{message}");
    assert_eq!(files_in(folder.path()), [""; 0]);

    quatfarm_in(folder.path(), "render - -o new/ --backend CPU").succeed(&both);
    assert_eq!(files_in(&folder.path().join("new")).len(), 2);
}

#[test]
fn an_empty_scene_succeeds_with_a_warning() {
    let manifest = Render::new("a", 9, 4)
        .with("spec.camera.lookAt", [0, 0, 9])
        .text();
    let output = Program::new(built("quatfarm"))
        .args("render - -o -")
        .run(manifest.as_bytes());
    assert!(String::from_utf8_lossy(&output.stderr).contains("warning: a: no ray hit anything"));
    assert_eq!(Picture::decode(&output.stdout).rgb, [0; 9 * 8 * 3]);
    assert!(output.status.success());
}

#[test]
fn a_failed_or_interrupted_render_leaves_the_old_file_alone() {
    let (folder, logs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (picture, manifest) = (
        folder.path().join("a.png"),
        logs.path().join("endless.json"),
    );
    fs::write(&picture, "old").unwrap();
    fs::write(
        &manifest,
        Render::new("a", 131_072, 60_000)
            .with("spec.image.samples", 1024)
            .text(),
    )
    .unwrap();
    let assert_untouched = || {
        assert_eq!(files_in(folder.path()), ["a.png"]);
        assert_eq!(fs::read(&picture).unwrap(), b"old");
    };

    for signal in ["INT", "TERM", "HUP", "KILL"] {
        let mut render = quatfarm_in(folder.path(), "render -o a.png")
            .arg(&manifest)
            .start(logs.path().join("log"));
        until_true("the render to open its output", || {
            let open = fs::read_dir(format!("/proc/{}/fd", render.id()))
                .unwrap()
                .flatten();
            open.filter_map(|fd| fs::read_link(fd.path()).ok())
                .any(|target| target.starts_with(folder.path()))
        });
        render.signal(signal);
        assert!(!render.wait().success());
        assert_untouched();
    }

    let small_disk = Program::new("sh")
        .arg("-c")
        .arg("trap '' XFSZ; ulimit -f 8; exec \"$@\"")
        .arg("sh");
    let message = quatfarm_in(folder.path(), "render - -o a.png")
        .under(small_disk)
        .fail(1, &Render::new("a", 400, 200).text());
    assert!(message.contains("cannot write a.png"), "{message}");
    assert_untouched();
}

#[test]
fn a_software_adapter_is_not_taken_for_a_gpu() {
    let lavapipe = fs::read_dir("/usr/share/vulkan/icd.d")
        .unwrap()
        .flatten()
        .map(|file| file.path());
    let lavapipe = lavapipe
        .filter(|path| path.to_string_lossy().contains("lvp"))
        .last()
        .expect("Mesa's lavapipe is installed");
    let render = |flags: &str| {
        Program::new(built("quatfarm"))
            .args("render - -o /dev/null")
            .args(flags)
            .env("VK_ICD_FILENAMES", &lavapipe)
    };
    let manifest = Render::new("a", 9, 4);
    assert!(
        render("--backend gpu")
            .fail(1, &manifest.text())
            .contains("--allow-software-gpu")
    );
    render("").fail(
        1,
        &manifest
            .clone()
            .with("spec.scheduling.backend", "gpu")
            .text(),
    );
    render("--backend gpu")
        .env("QUATFARM_ALLOW_SOFTWARE_GPU", "1")
        .succeed(&manifest.text());
    let auto = render("").run(manifest.text().as_bytes());
    assert!(auto.status.success() && !String::from_utf8_lossy(&auto.stderr).contains("llvmpipe"));
}

#[test]
fn an_estimate_writes_nothing_and_forecasts_the_size() {
    let (folder, manifest) = (
        tempfile::tempdir().unwrap(),
        Render::new("a", 900, 450)
            .with("spec.scheduling", json!({}))
            .text(),
    );
    let forecast = quatfarm_in(folder.path(), "render - --estimate").succeed(&manifest);
    assert_eq!(files_in(folder.path()), [""; 0]);
    let kilobytes: f64 = forecast
        .trim()
        .strip_suffix(" kB")
        .unwrap()
        .rsplit(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let real = quatfarm_in(folder.path(), "render - -o -")
        .run(manifest.as_bytes())
        .stdout
        .len() as f64;
    assert!(
        (1000.0 * kilobytes / real - 1.0).abs() < 0.25,
        "{forecast} for {real} bytes"
    );
}
