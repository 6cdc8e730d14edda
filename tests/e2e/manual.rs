//! The manual's examples run, and its links lead somewhere.

use std::{fs, path::PathBuf};

use quatfarm_tests::{built, in_repository, installed, process::Program};

/// Every page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let find = Program::new("find")
        .arg(in_repository("docs"))
        .arg(in_repository("charts"))
        .args("-name *.md");
    let found = find.succeed("");
    let paths = found
        .lines()
        .map(PathBuf::from)
        .chain(["README.md", "CHANGELOG.md"].map(in_repository));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_yaml_example_is_a_manifest_that_renders_or_says_what_it_goes_into() {
    let (folder, mut rendered, mut templated) = (tempfile::tempdir().unwrap(), 0, 0);
    for (path, text) in pages() {
        for block in text
            .split("```yaml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            match block
                .lines()
                .next()
                .unwrap()
                .strip_prefix("# This goes into ")
            {
                None => {
                    let render =
                        Program::new(built("quatfarm")).args("render - --set image.scale=0.05 -o");
                    let output = render
                        .arg(folder.path().join(format!("{rendered}/")))
                        .run(block.as_bytes());
                    let said = String::from_utf8_lossy(&output.stderr);
                    assert!(
                        output.status.success() && !said.contains("warning"),
                        "{}: {said}",
                        path.display()
                    );
                    rendered += 1;
                }
                Some("the chart's values.") => {
                    let helm = Program::new(installed("helm"))
                        .args("template --set image.repository=quatfarm -f -");
                    helm.arg(in_repository("charts/quatfarm")).succeed(block);
                    templated += 1;
                }
                Some(_) => assert!(
                    serde_saphyr::from_str::<serde_json::Value>(block)
                        .unwrap()
                        .is_object()
                ),
            }
        }
    }
    assert!(
        rendered >= 5 && templated >= 3,
        "{rendered} and {templated}"
    );
}

#[test]
fn every_link_within_the_project_leads_to_a_file_and_its_heading() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        kept.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "",
        )
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_heading = |text: String| {
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists()
                || !wanted.is_empty() && !fs::read_to_string(target).is_ok_and(has_heading)
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
