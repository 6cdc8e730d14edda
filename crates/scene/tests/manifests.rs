//! Manifests as people save and type them: the same render as a clean one, or a message that names the cause.

use quatfarm_scene::{Backend, Manifest, read_manifests};

const HEAD: &str = "apiVersion: quatfarm.dev/v1alpha1\nkind: JuliaRender\nmetadata:\n  name: a\n";
const FRACTAL: &str = "spec:\n  fractal:\n    c: [-0.8, 0.2, 0.3, 0]\n";
const JSON: &str = r#"{"apiVersion": "quatfarm.dev/v1alpha1", "kind": "JuliaRender",
	"metadata": {"name": "a"}, "spec": {"fractal": {"c": [-0.8, 0.2, 0.3, 0]}}}"#;

fn clean() -> String {
    format!("{HEAD}{FRACTAL}")
}

fn read(bytes: impl AsRef<[u8]>) -> Vec<Manifest> {
    let manifests = read_manifests(bytes.as_ref()).unwrap_or_else(|error| panic!("{error}"));
    // The resource keeps the user's own spelling.
    Vec::from_iter(manifests.into_iter().map(|manifest| Manifest {
        resource: serde_json::Value::Null,
        ..manifest
    }))
}

#[track_caller]
fn assert_refused(text: &str, words: &[&str]) {
    let message = read_manifests(text.as_bytes()).expect_err(text).to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}

#[test]
fn every_way_of_saving_gives_the_same_render() {
    let crlf = clean().replace('\n', "\r\n");
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{crlf}")
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    };
    let other = "apiVersion: v1\nkind: Namespace\nmetadata: {name: x}\n";
    for saved in [
        crlf.clone().into_bytes(),
        format!("\u{feff}{}", clean()).into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [b"# caf\xe9\n", clean().as_bytes()].concat(),
        JSON.into(),
        format!("---\n# only a comment\n---\n{other}---\n{}---\n", clean()).into(),
        format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{JSON}]}}"#).into(),
        format!("{}  camera:\n  lights:\n  suspend: no\n", clean()).into(),
        format!("{}  image: {{width: 1280.0, height: 1.28e3}}\n", clean()).into(),
    ] {
        assert_eq!(
            read(&saved),
            read(clean()),
            "{}",
            String::from_utf8_lossy(&saved)
        );
    }
}

#[test]
fn several_documents_are_all_read() {
    assert_eq!(read(format!("{0}---\n{0}", clean())).len(), 2);
    assert_eq!(read(format!("{JSON}\n{JSON}\n")).len(), 2);
}

#[test]
fn what_the_server_adds_is_passed_over() {
    let served = format!(
        "{HEAD}  namespace: art\n  uid: 1b2\n  generation: 2\n  resourceVersion: \"7\"\n  creationTimestamp: \"2026-01-01T00:00:00Z\"\n  annotations: {{a: b}}\n{FRACTAL}status: {{phase: Succeeded}}\n"
    );
    let manifest = &read(served)[0];
    assert_eq!(manifest.namespace.as_deref(), Some("art"));
    assert_eq!(manifest.render, read(clean())[0].render);
}

#[test]
fn backend_takes_any_letter_case() {
    for (typed, backend) in [
        ("gpu", Backend::Gpu),
        ("Cpu", Backend::Cpu),
        ("ANY", Backend::Any),
    ] {
        let text = format!("{}  scheduling: {{backend: {typed}}}\n", clean());
        assert_eq!(read(text)[0].render.scheduling.backend, backend);
    }
}

#[test]
fn a_bad_field_is_named() {
    for (line, words) in [
        ("camra: {}", &["spec.camra", "camera"][..]),
        (
            "camera: {lookat: [0, 0, 0]}",
            &["spec.camera.lookat", "lookAt"],
        ),
        ("fractal: {c: [0, 0, 0, 0]}", &["duplicate", "fractal"]),
        ("image: {width: 0}", &["spec.image.width", "at least 1"]),
        (
            "image: {width: 1e30}",
            &["spec.image.width", "at most 131072"],
        ),
        (
            "image: {width: 12.5}",
            &["spec.image.width", "whole number"],
        ),
        ("image: {width: '640'}", &["spec.image.width", "quotes"]),
        ("image: {width: 0640}", &["spec.image.width", "octal"]),
        ("camera: {fov: 180}", &["spec.camera.fov", "below 180"]),
        ("camera: {fov: 0}", &["spec.camera.fov", "above 0"]),
        ("camera: {fov: .nan}", &["spec.camera.fov", "finite"]),
        ("camera: {fov: 45,5}", &["spec.camera.5", "decimal commas"]),
        (
            "camera:\n    fov: 45,5",
            &["spec.camera.fov", "decimal commas"],
        ),
        (
            "camera: {position: [0, .inf, 4]}",
            &["spec.camera.position[1]", "finite"],
        ),
        (
            "camera: {position: [0, 1e999, 4]}",
            &["spec.camera.position[1]", "finite"],
        ),
        (
            "camera: {position: [0, \u{2212}1, 4]}",
            &["spec.camera.position[1]", "hyphen"],
        ),
        (
            "camera: {position: [0, 4]}",
            &["spec.camera.position", "3 numbers"],
        ),
        (
            "camera: {position: [-0.539, 0.096, 0.144]}",
            &["spec.camera.position", "inside the solid"],
        ),
        (
            "camera: {lookAt: [0, 0, 4]}",
            &["spec.camera.lookAt", "target"],
        ),
        (
            "camera: {position: [0, 4, 0]}",
            &["spec.camera.up", "along the view"],
        ),
        ("camera: {up: [0, 0, 0]}", &["spec.camera.up"]),
        ("material: {shininess: 0}", &["spec.material.shininess"]),
        (
            "lights: [{}, {color: [1, -1, 1]}]",
            &["spec.lights[1].color[1]"],
        ),
        (
            "lights: [{}, {}, {}, {}, {}, {}, {}, {}, {}]",
            &["spec.lights", "at most 8"],
        ),
        (
            "scheduling: {backend: TPU}",
            &["spec.scheduling.backend", "Any, GPU or CPU"],
        ),
        (
            "scheduling: {maxWorkers: 0}",
            &["spec.scheduling.maxWorkers"],
        ),
    ] {
        assert_refused(&format!("{}  {line}\n", clean()), words);
    }
}

#[test]
fn a_bad_constant_is_explained() {
    let with_c = |c| format!("{HEAD}spec:\n  fractal:\n    c: {c}\n");
    assert_refused(
        &with_c("[-0,1620, 0,1630, 0,5600, -0,5990]"),
        &["spec.fractal.c", "decimal commas"],
    );
    assert_refused(
        &with_c("[1.5, 1.5, 0, 0]"),
        &["spec.fractal.c", "at most 2"],
    );
    assert_refused(&with_c(""), &["spec.fractal.c", "required"]);
}

#[test]
fn a_bad_envelope_is_explained() {
    assert_refused("", &["no resource of kind JuliaRender"]);
    assert_refused(HEAD, &["spec: is required"]);
    assert_refused(
        &clean().replace("kind: ", "kind:\u{a0}"),
        &["line 2 has a no-break space"],
    );
    assert_refused(
        &clean().replace("v1alpha1", "v1"),
        &["apiVersion", "v1alpha1"],
    );
    assert_refused(
        &clean().replace("JuliaRender", "Julia"),
        &["kind", "JuliaRender"],
    );
    assert_refused(
        &clean().replace("name: a", "name: ../a"),
        &["metadata.name"],
    );
    assert_refused(
        &format!("{}image: {{}}\n", clean()),
        &["image", "indentation"],
    );
    assert_refused(
        &JSON.replace(r#""name": "a""#, r#""name": "a", "name": "b""#),
        &["duplicate"],
    );
}

#[test]
fn oversized_input_is_refused() {
    assert_refused(&format!("{}#{}", clean(), "x".repeat(1 << 20)), &["1 MiB"]);
    let mut bomb = format!(
        "{}status:\n  l0: &l0 [x, x, x, x, x, x, x, x, x]\n",
        clean()
    );
    for level in 1..12 {
        let nine = vec![format!("*l{}", level - 1); 9].join(", ");
        bomb += &format!("  l{level}: &l{level} [{nine}]\n");
    }
    assert!(read_manifests(bomb.as_bytes()).is_err());
}

#[test]
fn a_picture_s_own_manifest_gives_its_scene_back() {
    let frame = read(format!("{}  image: {{width: 77}}\n", clean()))
        .remove(0)
        .render
        .film
        .first()
        .clone();
    assert_eq!(read(frame.manifest("a"))[0].render.film.first(), &frame);
}
