//! What all benchmarks share: scores, scenes, and measuring a whole process.

use std::{
    fs,
    io::Read,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use quatfarm_tests::{built, rig::Render};
use serde_json::json;
use tempfile::TempDir;

#[derive(Default)]
pub struct Scores {
    pub missed: u32,
}

impl Scores {
    pub fn at_most(&mut self, what: &str, figure: f64, target: f64) {
        self.note(what, figure, &format!("at most {target}"), figure <= target);
    }

    pub fn at_least(&mut self, what: &str, figure: f64, target: f64) {
        self.note(
            what,
            figure,
            &format!("at least {target}"),
            figure >= target,
        );
    }

    pub fn without_target(&self, what: &str, figure: f64) {
        println!("{:6} {figure:8.3}: {what}", "")
    }

    pub fn not_run(&mut self, why: &str) {
        println!("MISSED: {why}");
        self.missed += 1;
    }

    fn note(&mut self, what: &str, figure: f64, target: &str, met: bool) {
        println!(
            "{:6} {figure:8.3} ({target}): {what}",
            if met { "met" } else { "MISSED" }
        );
        self.missed += u32::from(!met);
    }
}

pub fn median(runs: usize, mut measure: impl FnMut(usize) -> f64) -> f64 {
    medians(runs, |run| [measure(run)])[0]
}

/// Each run takes all its figures in turn, so that a drift in the machine's speed touches all alike.
pub fn medians<const N: usize>(runs: usize, measure: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let mut figures: Vec<_> = (0..runs).map(measure).collect();
    std::array::from_fn(|column| {
        figures.sort_by(|a, b| a[column].total_cmp(&b[column]));
        figures[runs / 2][column]
    })
}

pub fn paper_scene(name: &str, width: u32, height: u32, samples: u32) -> Render {
    let spec = json!({
        "fractal": {"c": [-0.162, 0.163, 0.56, -0.599]},
        "image": {"width": width, "height": height, "samples": samples},
    });
    Render::new(name, 1, 1).with("spec", spec)
}

/// The solid fills the frame, so that a tenth of the rows is a tenth of the work and of the bytes.
pub fn filled_strip(name: &str, width: u32, height: u32) -> Render {
    let half_height = 6f64.to_radians().tan() * f64::from(height) / f64::from(width);
    paper_scene(name, width, height, 1)
        .with("spec.camera.fov", 2.0 * half_height.atan().to_degrees())
}

/// Of a whole process.
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
}

#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
pub fn measure(command: &mut Command) -> Usage {
    let started = Instant::now();
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = Vec::new();
    child.stderr.take().unwrap().read_to_end(&mut said).unwrap();
    // SAFETY: zeros are a valid rusage, and both pointers outlive the call.
    let (mut status, mut usage) = (1, unsafe { std::mem::zeroed::<libc::rusage>() });
    unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) };
    assert_eq!(status, 0, "{command:?}: {}", String::from_utf8_lossy(&said));
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Usage {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
    }
}

/// `quatfarm render` on the CPU.
pub struct Local {
    program: PathBuf,
    /// Empty for the widest.
    pub simd: &'static str,
    pub folder: TempDir,
}

impl Local {
    pub fn this_build() -> Self {
        Self::of(built("quatfarm"))
    }

    pub fn of(program: PathBuf) -> Self {
        Self {
            program,
            simd: "",
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// The last picture.
    pub fn output(&self) -> PathBuf {
        self.folder.path().join("out.png")
    }

    pub fn render(&self, render: &Render, threads: u32) -> Usage {
        self.run(&mut Command::new(&self.program), render, threads)
    }

    /// With its peak memory in MiB. A child of this process would count our memory as its own.
    pub fn render_with_peak(&self, render: &Render, threads: u32) -> (Usage, f64) {
        let (mut time, log) = (Command::new("time"), self.folder.path().join("peak"));
        let usage = self.run(
            time.args(["-f", "%M", "-o"]).arg(&log).arg(&self.program),
            render,
            threads,
        );
        let kibibytes: f64 = fs::read_to_string(log).unwrap().trim().parse().unwrap();
        (usage, kibibytes / 1024.0)
    }

    fn run(&self, command: &mut Command, render: &Render, threads: u32) -> Usage {
        let manifest = self.folder.path().join("manifest.json");
        fs::write(&manifest, render.text()).unwrap();
        command
            .arg("render")
            .arg(manifest)
            .arg("-o")
            .arg(self.output());
        measure(
            command
                .args(["--backend", "cpu", "--threads", &threads.to_string()])
                .env("QUATFARM_SIMD", self.simd),
        )
    }
}
