//! How the three daemons start, stop, log and connect.

use quatfarm_tests::{
    built, installed,
    picture::Picture,
    process::{Process, Program},
    rig::{Render, Rig},
    servers::make_certificates,
    wait::{until, until_true},
};
use serde_json::Value;

fn wait_until_ready(daemon: &Process) {
    until_true("a daemon to be ready", || {
        daemon.endpoint("/readyz").0 == 200
    });
}

#[test]
fn daemons_wait_for_their_servers_and_stop_cleanly() {
    let mut rig = Rig::without_crd(|_| String::new());
    rig.nats.process.kill();
    rig.s3.process.kill();
    rig.cluster.api_server.kill();
    let json = "--log-format json";
    let stitcher = rig.launch(
        "stitcher",
        rig.s3.grant(rig.quatfarm("stitcher").args(json)),
    );
    let mut daemons = [
        rig.operator(json),
        stitcher,
        rig.worker(&format!("--backend cpu {json}")),
    ];
    for daemon in &mut daemons {
        assert_eq!(daemon.endpoint("/healthz").0, 200);
        let (status, body) = daemon.endpoint("/readyz");
        assert!(
            status == 503 && body.contains("waiting for NATS"),
            "{status} {body}"
        );
        assert!(daemon.terminate().success());
        daemon.restart();
    }

    rig.nats.process.restart();
    daemons[1].wait_for_log("waiting for the store");
    rig.cluster.api_server.restart();
    daemons[0].wait_for_log("quatfarm crd | kubectl apply");
    rig.cluster.install_crd();
    let render = Render::new("a", 40, 20);
    rig.apply(&render);
    rig.wait_for_reason(&render, "WaitingForStore");
    rig.s3.process.restart();
    rig.assert_comes_whole(&render);

    for (daemon, metric) in daemons.iter_mut().zip([
        "quatfarm_renders{phase=\"Succeeded\"}",
        "quatfarm_tiles_done_total",
        "quatfarm_rays_total",
    ]) {
        wait_until_ready(daemon);
        assert!(daemon.metric(metric) > 0.0, "{metric}");
        Program::new(installed("promtool"))
            .args("check metrics")
            .succeed(&daemon.endpoint("/metrics").1);
    }
    for daemon in &mut daemons {
        assert!(daemon.terminate().success());
        for line in daemon.log().lines() {
            assert!(
                serde_json::from_str::<Value>(line).unwrap()["message"].is_string(),
                "{line}"
            );
        }
    }
}

#[test]
fn a_farm_runs_on_tls_with_credentials_and_a_folder() {
    const PASSWORD: &str = "pass/word@1";
    let rig = Rig::without_crd(|folder| {
        make_certificates(folder);
        let at = folder.display();
        let tls = format!(
            r#"cert_file: "{at}/server.crt", key_file: "{at}/server.key", ca_file: "{at}/ca.crt""#
        );
        format!(
            "tls {{ {tls}, verify: true }}\nauthorization {{ user: farm, password: {PASSWORD:?} }}\nmax_payload: 4096"
        )
    });
    rig.cluster.install_crd();
    let secured = |words: &str| {
        let files = [
            ("CA", "ca.crt"),
            ("CERT", "client.crt"),
            ("KEY", "client.key"),
        ];
        let program = rig
            .quatfarm(words)
            .env("QUATFARM_NATS_USER", "farm")
            .env("QUATFARM_NATS_PASSWORD", PASSWORD);
        files.iter().fold(program, |program, (flag, file)| {
            program.env(&format!("QUATFARM_NATS_{flag}"), rig.path(file))
        })
    };
    let worker_at = |login: &str| {
        rig.launch(
            "worker",
            secured(&format!(
                "worker --backend cpu --nats tls://{login}@127.0.0.1:{}",
                rig.nats.port
            )),
        )
    };
    let daemons = [
        rig.launch("operator", secured("operator")),
        rig.launch(
            "stitcher",
            secured("stitcher --store").arg(rig.path("my images")),
        ),
        worker_at("farm:pass%2Fword%401"),
        worker_at("farm:passWRONG"),
    ];
    // Its bands are several times the payload limit.
    let render = Render::new("a", 600, 100).with("spec.scheduling.tileRows", 50);
    rig.apply(&render);
    let status = rig.wait_for_success(&render);
    let file = rig.path(&format!(
        "my images/default/a/{}.png",
        status.scene_hash.unwrap()
    ));
    assert_eq!(
        status.output.unwrap(),
        format!("file://{}", file.display()).replace(' ', "%20")
    );
    assert!(Picture::decode(&std::fs::read(file).unwrap()) == Picture::local(&render.text()));

    // What a stitcher leaves that is killed in mid-write, of a render that is over, and the same of another farm.
    let log = daemons[1].log();
    let mut words = log.split(|letter: char| !letter.is_ascii_hexdigit());
    let [own, foreign] = [
        words.find(|word| word.len() == 26).unwrap(),
        "0123456789abcdef",
    ]
    .map(|job| rig.path(&format!("my images/_segments/{job}")));
    for folder in [&foreign, &own] {
        until("a draft to be left", || {
            std::fs::create_dir_all(folder)?;
            std::fs::write(folder.join("draft-0#1"), "half an image")
        });
    }
    until_true("its own segments to go", || !own.exists());
    assert!(foreign.exists());

    daemons[3].wait_for_log("authorization violation");
    assert_eq!(daemons[3].endpoint("/readyz").0, 503);
    for daemon in &daemons {
        let said = daemon.log() + &daemon.endpoint("/readyz").1 + &daemon.endpoint("/metrics").1;
        assert!(
            ["pass/", "pass%", "passWRONG"]
                .iter()
                .all(|secret| !said.contains(secret)),
            "{said}"
        );
    }
}

#[test]
fn a_stitcher_without_credentials_refuses_to_start() {
    for (store, variable) in [
        ("s3://b", "AWS_ACCESS_KEY_ID"),
        ("gs://b", "GOOGLE_"),
        ("az://b", "AZURE_"),
    ] {
        // Should the guard ever fail, the metadata service that is asked is a closed loopback port.
        let stitcher = Program::new(built("quatfarm"))
            .args(&format!("stitcher --nats 127.0.0.1:1 --store {store}"))
            .env("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1")
            .env("GCE_METADATA_HOST", "127.0.0.1:1")
            .env("GCE_METADATA_IP", "127.0.0.1:1")
            .env("IDENTITY_ENDPOINT", "http://127.0.0.1:1")
            .under(Program::new("timeout").arg("20"));
        let message = stitcher.fail(1, "");
        assert!(
            message.contains(variable) && message.contains("--cloud-identity"),
            "{message}"
        );
    }
}
