//! The command on drivers that misbehave, on several GPUs, and under Vulkan's validation layer.

use std::{env::consts::ARCH, fs, os::unix::fs::symlink, path::Path};

use quatfarm_tests::{built, picture::Picture, process::Program, rig::Render};
use serde_json::json;

use crate::looks::{as_exr, in_physical_light, with_every_look};

const ON_GPU: &str = "--backend gpu --allow-software-gpu";

fn quatfarm(flags: &str) -> Program {
    Program::new(built("quatfarm"))
        .args("render -")
        .args(flags)
        .env("NODEVICE_SELECT", "1")
}

fn render(flags: &str) -> Program {
    quatfarm(flags).args("-o -")
}

/// Its file, and what it said.
fn outcome(program: &Program, scene: &Render) -> (Vec<u8>, String) {
    let output = program.run(scene.text().as_bytes());
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{said}");
    (output.stdout, said)
}

/// See tests/stand-ins/faulty_vulkan.rs.
fn on_faulty_driver(folder: &Path, flags: &str) -> Program {
    let _ = symlink(
        built("examples/libfaulty_vulkan.so"),
        folder.join("libvulkan.so.1"),
    );
    let real = format!("/usr/lib/{ARCH}-linux-gnu/libvulkan.so.1");
    render(flags)
        .env("LD_LIBRARY_PATH", folder)
        .env("REAL_VULKAN", real)
}

/// One tile that goes through every pass.
fn one_tile() -> Render {
    (with_every_look("tile").with(
        "spec.image",
        json!({"width": 64, "height": 48, "samples": 2}),
    ))
    .with("spec.fractal.power", 2)
    .with("spec.camera.fov", 35)
    .with("spec.scheduling.tileRows", 48)
}

#[test]
fn a_dispatch_that_is_cut_short_in_any_pass_never_reaches_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let program = on_faulty_driver(folder.path(), ON_GPU);
    let (whole, said) = outcome(&program, &one_tile());
    assert!(!said.contains("cut a dispatch short"), "{said}");
    let is_cut = |pass: &u32| {
        let (file, said) = outcome(
            &program.clone().env("CUT_PASS", pass.to_string()),
            &one_tile(),
        );
        let is_cut = said.contains("the driver gives up");
        assert!(
            file == whole && said.contains("cut a dispatch short") == is_cut,
            "pass {pass}: {said}"
        );
        is_cut
    };
    // Three kinds of marching, and 13 other passes.
    assert_eq!((0..).take_while(is_cut).count(), 16);

    let refusal = program.env("CUT_PASS", "all").fail(1, &one_tile().text());
    assert!(
        refusal.contains("work as done that it did not finish"),
        "{refusal}"
    );
}

#[test]
fn a_driver_that_draws_wrongly_is_refused_and_auto_goes_on_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let wrong = |flags| on_faulty_driver(folder.path(), flags).env("WRONG_SHADERS", "1");
    let refusal = wrong(ON_GPU).fail(1, &one_tile().text());
    assert!(
        refusal.contains("llvmpipe") && refusal.contains("draws a test picture wrongly"),
        "{refusal}"
    );

    let auto = "--gpu 0 --allow-software-gpu";
    let (forecast, said) = outcome(&wrong(auto).args("--estimate"), &one_tile());
    assert!(said.contains("draws a test picture wrongly"), "{said}");
    assert!(!String::from_utf8_lossy(&forecast).contains("llvmpipe"));
    assert!(
        Picture::decode(&outcome(&wrong(auto), &one_tile()).0)
            == Picture::local(&one_tile().text())
    );
}

#[test]
fn one_process_drives_the_gpus_that_it_is_told_to() {
    // The loader takes two copies of one driver for two GPUs.
    let folder = tempfile::tempdir().unwrap();
    let drivers = ["a", "b"].map(|name| {
        let (library, manifest) = (folder.path().join(format!("{name}.so")), folder.path().join(format!("{name}.json")));
        fs::copy(format!("/usr/lib/{ARCH}-linux-gnu/libvulkan_lvp.so"), &library).unwrap();
        let text = json!({"file_format_version": "1.0.0", "ICD": {"library_path": library, "api_version": "1.1.0"}});
        fs::write(&manifest, text.to_string()).unwrap();
        manifest.display().to_string()
    });
    let on = |gpus: &str| {
        render(ON_GPU)
            .args("--gpu")
            .arg(gpus)
            .env("VK_ICD_FILENAMES", drivers.join(":"))
    };
    let scene = Render::new("shared", 200, 50);
    let (alone, said) = outcome(&on("1"), &scene);
    assert!(said.contains("on llvmpipe"), "{said}");
    for gpus in ["all", "LLVMpipe"] {
        let (together, said) = outcome(&on(gpus), &scene);
        assert!(
            said.contains("on 2 x llvmpipe") && together == alone,
            "{said}"
        );
    }
    for gpus in ["2", "H100"] {
        let refusal = on(gpus).fail(1, &scene.text());
        assert!(
            refusal.contains("0: llvmpipe") && refusal.contains("1: llvmpipe"),
            "{refusal}"
        );
    }
}

#[test]
fn the_validation_layer_finds_no_fault_and_no_missing_barrier() {
    let program = (quatfarm(ON_GPU).env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"))
        .env(
            "VK_LAYER_ENABLES",
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        )
        .env(
            "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC",
            "true",
        )
        .env("VK_LOADER_DEBUG", "layer");
    let folder = tempfile::tempdir().unwrap();
    for (name, scene) in [
        ("a.png", with_every_look("a")),
        ("b.exr", as_exr(with_every_look("b"))),
        ("c.exr", as_exr(in_physical_light("c"))),
    ] {
        // The layer reports on standard output.
        let (report, said) = outcome(
            &program.clone().arg("-o").arg(folder.path().join(name)),
            &scene,
        );
        assert!(
            said.contains("libVkLayer_khronos_validation"),
            "the layer is not installed: {said}"
        );
        let report = String::from_utf8_lossy(&report);
        // naga gives a layout to some types that need none, which newer layers point out.
        let is_fault = |line: &&str| {
            (line.contains("VUID") || line.contains("SYNC-HAZARD"))
                && !line.contains("StandaloneSpirv-None-10684")
        };
        assert_eq!(report.lines().find(is_fault), None);
    }
}
