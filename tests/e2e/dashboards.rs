//! The chart's dashboards, alerts and PodMonitor, against what real daemons export.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::SystemTime,
};

use quatfarm_crd::Phase;
use quatfarm_tests::{
    dashboard::Dashboard,
    in_repository, installed,
    process::{Process, Program},
    rig::{Render, Rig},
    servers::Prometheus,
    wait::{until, until_true},
};
use serde_json::Value;

const NAMESPACE: &str = "default";
const WITH_MONITORING: &str = "monitoring.podMonitor.enabled=true,monitoring.alerts.enabled=true";
/// A sweep's clock also runs while the API server carries a render to the operator and back.
const TOLERANCE: f64 = 0.05;
/// A busy machine can stretch that beyond the tolerance. A wrong query is wrong every time.
const MOST_SWEEPS: u32 = 4;

fn chart(settings: &str) -> Vec<Value> {
    let text = Program::new(installed("helm"))
        .args(&format!(
            "template quatfarm -n {NAMESPACE} --set image.repository=none,{settings}"
        ))
        .arg(in_repository("charts/quatfarm"))
        .succeed("");
    serde_saphyr::from_multiple(&text).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"] == kind)
}

fn alerts(rules: &Value) -> &[Value] {
    rules["groups"][0]["rules"].as_array().unwrap()
}

fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap()
}

#[test]
fn every_alert_is_documented_and_fires_in_its_test() {
    const TESTS: &str = "tests/monitoring/alerts.yaml";
    Program::new(installed("promtool"))
        .args("test rules")
        .arg(in_repository(TESTS))
        .succeed("");
    let [rules, tests]: [Value; 2] = ["charts/quatfarm/files/alerts.yaml", TESTS]
        .map(|path| serde_saphyr::from_str(&read(path)).unwrap());
    let fired: Vec<&Value> = (tests["tests"].as_array().unwrap().iter())
        .flat_map(|test| test["alert_rule_test"].as_array().unwrap())
        .filter(|case| case["exp_alerts"].is_array())
        .map(|case| &case["alertname"])
        .collect();
    for rule in alerts(&rules) {
        let name = &rule["alert"];
        assert!(fired.contains(&name), "no test fires {name}");
        let name = name.as_str().unwrap();
        assert_eq!(
            rule["annotations"]["runbook_url"],
            format!("docs/alerts.md#{}", name.to_lowercase())
        );
        assert!(
            read("docs/alerts.md").contains(&format!("\n## {name}\n")),
            "{name}"
        );
    }
}

#[test]
fn the_chart_ships_the_dashboards_and_on_request_scrapes_each_daemon() {
    let plain = chart("");
    for name in ["farm", "speedup"] {
        let committed = read(&format!("charts/quatfarm/dashboards/{name}.json"));
        assert!(of_kind(&plain, "ConfigMap").any(|map| {
            map["metadata"]["labels"]["grafana_dashboard"] == "1"
                && map["data"][format!("quatfarm-{name}.json")] == committed
        }));
    }
    for kind in ["PodMonitor", "PrometheusRule"] {
        assert_eq!(of_kind(&plain, kind).count(), 0);
    }

    let objects = chart(WITH_MONITORING);
    let monitor = &of_kind(&objects, "PodMonitor").next().unwrap()["spec"];
    let (selector, port) = (
        &monitor["selector"],
        &monitor["podMetricsEndpoints"][0]["port"],
    );
    let is_scraped = |pod: &&Value| {
        let (labels, one_of) = (&pod["metadata"]["labels"], &selector["matchExpressions"][0]);
        let has = |list: &Value, wanted: &dyn Fn(&Value) -> bool| {
            list.as_array()
                .is_some_and(|items| items.iter().any(wanted))
        };
        (selector["matchLabels"].as_object().unwrap().iter())
            .all(|(key, value)| labels[key] == *value)
            && has(&one_of["values"], &|value| {
                *value == labels[one_of["key"].as_str().unwrap()]
            })
            && has(&pod["spec"]["containers"][0]["ports"], &|own| {
                own["name"] == *port
            })
    };
    let mut scraped: Vec<&str> = (objects.iter())
        .flat_map(|object| [&object["template"], &object["spec"]["template"]])
        .filter(is_scraped)
        .map(|pod| pod["spec"]["containers"][0]["name"].as_str().unwrap())
        .collect();
    scraped.sort();
    assert_eq!(scraped, ["operator", "stitcher", "worker", "worker"]);
}

#[test]
fn prometheus_scrapes_a_sweep_and_every_panel_has_data() {
    let rig = Rig::start();
    let objects = chart(&format!("{WITH_MONITORING},poolDefaults.graceSeconds=1"));
    let mut pools = Vec::new();
    for template in of_kind(&objects, "PodTemplate") {
        rig.cluster
            .kubectl("create -f -")
            .succeed(&template.to_string());
        pools.push(template["metadata"]["name"].as_str().unwrap());
    }
    let operator = rig.operator(&format!("--quota-gigabytes 1 --pools {}", pools.join(",")));
    // Only a folder has free room to report.
    let stitcher = rig.launch(
        "stitcher",
        rig.quatfarm("stitcher --store").arg(rig.path("store")),
    );
    let mut worker = rig.worker("--backend cpu --threads 1 --pool cpu");
    let daemons = [
        ("operator", &operator),
        ("stitcher", &stitcher),
        ("worker", &worker),
    ];
    let rules = &of_kind(&objects, "PrometheusRule").next().unwrap()["spec"];
    let start = SystemTime::now();
    let targets = daemons.map(|(_, daemon)| daemon);
    let prometheus = Prometheus::start(&rig.path("prometheus"), &targets, NAMESPACE, rules);
    let mut farm = Dashboard::open("farm", &prometheus, start);
    until("the first scrape", || farm.choose("namespace", NAMESPACE));

    fall_back_to_the_cpu(&rig, &farm, &prometheus);
    let small = Render::new("small", 41, 20);
    rig.create(&small).unwrap();
    rig.wait_for_success(&small);
    until_true("the store to be listed", || {
        operator
            .endpoint("/metrics")
            .1
            .contains("quatfarm_quota_used_ratio")
    });
    assert_metrics_are_clean_and_documented(&daemons);
    until_true("the worker's rays to show", || {
        farm.peak("Rays a second", "rays").unwrap() > 0.0
    });
    // It would outrun the paced workers.
    assert!(worker.terminate().success());

    // Unequal, so that the ideal line cannot pass for the measured one.
    let _workers = [
        "--tile-ms 100",
        "--tile-ms 200 --count 2",
        "--gpu --tile-ms 60",
        "--gpu --tile-ms 180 --count 2",
    ]
    .map(|flags| rig.paced_worker(flags));
    let mut speedup = Dashboard::open("speedup", &prometheus, start);
    speedup.choose("namespace", NAMESPACE).unwrap();
    let agreed = (1..=MOST_SWEEPS).any(|nth| {
        let report = sweep(&rig, &format!("scene-{nth}"));
        let gaps = disagreements(&mut speedup, &report);
        eprintln!("sweep {nth} and the dashboard differ in: {gaps:#?}");
        gaps.is_empty()
    });
    assert!(agreed);

    until("data in the Farm dashboard", || farm.require_data());
    for rule in alerts(rules) {
        let query = rule["expr"].as_str().unwrap();
        assert!(query.contains(&format!("{{namespace=\"{NAMESPACE}\"")) && !query.contains(".*"));
        prometheus.require_selectors(start, query).unwrap();
    }
}

/// This cluster has no nodes, so the GPU pool stalls. The render is then made to fail.
fn fall_back_to_the_cpu(rig: &Rig, farm: &Dashboard, prometheus: &Prometheus) {
    let long = Render::new("long", 4000, 30_000).with("spec.image.samples", 64);
    rig.create(&long).unwrap();
    until("the fallback to show", || {
        let standing_in = farm.peak("Fallback to the CPU", "CPU workers meanwhile")?;
        let pending = prometheus.now(r#"ALERTS{alertname="QuatfarmFallingBackToCPU"}"#)?;
        (standing_in == 1.0 && pending.len() == 1)
            .then_some(())
            .ok_or(format!("{standing_in} workers, {pending:?}"))
    });
    rig.patch(&long, serde_json::json!({"activeDeadlineSeconds": 1}));
    rig.wait_for(&long, "to fail", |status| {
        status.phase == Some(Phase::Failed)
    });
}

fn assert_metrics_are_clean_and_documented(daemons: &[(&str, &Process)]) {
    let manual = read("docs/monitoring.md");
    for (name, daemon) in daemons {
        let (_, text) = daemon.endpoint("/metrics");
        Program::new(installed("promtool"))
            .args("check metrics")
            .succeed(&text);
        let exported: BTreeSet<&str> = (text.lines())
            .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
            .collect();
        let (_, rest) = manual.split_once(&format!("### The {name}\n")).unwrap();
        let documented: BTreeSet<&str> = (rest.lines())
            .take_while(|line| !line.starts_with('#'))
            .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
            .collect();
        assert_eq!(exported, documented, "{name}");
    }
}

fn sweep(rig: &Rig, name: &str) -> Value {
    let program = rig
        .quatfarm("sweep - --workers 1,2,3 --backend cpu,gpu --repeats 1 --json -o")
        .arg(rig.path("sweep"))
        .without_env("QUATFARM_NATS");
    serde_json::from_str(&program.succeed(&Render::new(name, 41, 40).text())).unwrap()
}

/// Requires data in every panel, and lists the points that are not the sweep's own.
fn disagreements(dashboard: &mut Dashboard, report: &Value) -> Vec<String> {
    let scene = format!("sweep of {} ", report["name"].as_str().unwrap());
    until("the sweep's last run to be scraped", || {
        dashboard.choose("scene", &scene)?;
        let ratios = dashboard.line("GPU against CPU: ratio", "CPU time / GPU time")?;
        (ratios.len() == 3)
            .then_some(())
            .ok_or(format!("{ratios:?}"))
    });
    let mut gaps = Vec::new();
    for (index, backend) in ["cpu", "gpu"].into_iter().enumerate() {
        dashboard.choose("backend", backend).unwrap();
        dashboard.require_data().unwrap();
        let points = report["series"][index]["points"].as_array().unwrap();
        let column = |name: &str| -> BTreeMap<u32, f64> {
            let counted = (1..).zip(points);
            counted
                .filter_map(|(workers, point)| Some((workers, point[name].as_f64()?)))
                .collect()
        };
        let ratios = serde_json::from_value(report["gpuToCpu"].clone()).unwrap();
        for (title, line, expected) in [
            ("Speedup", "Measured", column("speedup")),
            ("Speedup", "Ideal", column("workers")),
            ("Efficiency", "Measured", column("efficiency")),
            ("Efficiency", "Ideal", [(1, 1.0), (2, 1.0), (3, 1.0)].into()),
            ("Serial fraction", "Measured", column("serialFraction")),
            ("GPU against CPU: time", backend, column("medianSeconds")),
            ("GPU against CPU: ratio", "CPU time / GPU time", ratios),
        ] {
            let shown = dashboard.line(title, line).unwrap();
            assert!(shown.keys().eq(expected.keys()), "{title}: {shown:?}");
            for (workers, expected) in expected {
                // The serial fraction may be near zero, and takes up to twice the speedup's error.
                let scale = if title == "Serial fraction" {
                    2.0
                } else {
                    expected
                };
                let shown = shown[&workers];
                let agrees = (shown - expected).abs() <= TOLERANCE * scale;
                if !agrees {
                    gaps.push(format!(
                        "{title}, {line}, {workers} {backend}: {shown} for {expected}"
                    ));
                }
            }
        }
    }
    gaps
}
