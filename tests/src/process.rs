//! Child processes that can be killed, frozen and restarted, and that never outlive their test.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::Write,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use crate::{proxy::Proxy, wait::until};

/// What to run. The environment starts empty, so a developer's own credentials never reach a test.
#[derive(Clone)]
pub struct Program {
    words: Vec<OsString>,
    environment: Vec<(String, OsString)>,
}

impl Program {
    pub fn new(path: impl AsRef<OsStr>) -> Self {
        let path_variable = ("PATH".into(), std::env::var_os("PATH").unwrap_or_default());
        Self {
            words: vec![path.as_ref().into()],
            environment: vec![path_variable],
        }
    }

    /// Arguments separated by spaces.
    pub fn args(mut self, words: &str) -> Self {
        self.words
            .extend(words.split_whitespace().map(OsString::from));
        self
    }

    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words.push(word.as_ref().into());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn with_nats_behind(self, proxies: &[Proxy]) -> Self {
        let addresses: Vec<String> = proxies.iter().map(Proxy::address).collect();
        self.env("QUATFARM_NATS", addresses.join(","))
    }

    pub fn with_s3_behind(self, proxy: &Proxy) -> Self {
        self.env("AWS_ENDPOINT_URL", format!("http://{}", proxy.address()))
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.retain(|(other, _)| other != name);
        self
    }

    /// This program, run by `wrapper`.
    pub fn under(mut self, wrapper: Program) -> Self {
        self.words.splice(0..0, wrapper.words);
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("setpriv");
        command
            .args(["--pdeathsig", "KILL"])
            .args(&self.words)
            .env_clear()
            .envs(self.environment.clone());
        command
    }

    pub fn run(&self, input: &[u8]) -> Output {
        let mut command = self.command();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A program may refuse its input before it has read it all.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    /// Its standard output.
    #[track_caller]
    pub fn succeed(&self, input: &str) -> String {
        let output = self.run(input.as_bytes());
        assert!(
            output.status.success(),
            "{:?}: {}",
            self.words,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Its standard error.
    #[track_caller]
    pub fn fail(&self, code: i32, input: &str) -> String {
        let output = self.run(input.as_bytes());
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(
            output.status.code(),
            Some(code),
            "{:?}: {message}",
            self.words
        );
        message
    }

    pub fn start(self, log: PathBuf) -> Process {
        Process {
            child: self.spawn(&log),
            program: self,
            log,
        }
    }

    fn spawn(&self, log: &Path) -> Child {
        let log = File::options().create(true).append(true).open(log).unwrap();
        let mut command = self.command();
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap()
    }
}

pub struct Process {
    program: Program,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Kills it first if it runs.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.program.spawn(&self.log);
    }

    /// By name: STOP freezes it and CONT thaws it.
    pub fn signal(&mut self, signal: &str) {
        if self.is_running() {
            Program::new("kill")
                .args(&format!("-{signal} {}", self.id()))
                .succeed("");
        }
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        until("a process to end", || {
            self.child.try_wait().unwrap().ok_or(&self.log)
        })
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        until(&format!("{words:?} in a log"), || {
            Some(self.log())
                .filter(|log| !log.contains(words))
                .map_or(Ok(()), Err)
        });
    }

    pub fn peak_mebibytes(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    }

    /// Of all its threads so far, in hundredths of a second.
    pub fn cpu_ticks(&self) -> f64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        stat.split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap())
            .sum()
    }

    /// Where a daemon serves its health and metrics.
    pub fn address(&self) -> String {
        until("a daemon's address", || {
            let log = self.log();
            let (_, rest) = log
                .rsplit_once("serving health and metrics")
                .ok_or(log.clone())?;
            let address = &rest[rest.find("127.0.0.1").ok_or(log.clone())?..];
            Ok::<_, String>(
                address
                    .split(['"', '\n'])
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            )
        })
    }

    /// The status and body of one of a daemon's endpoints.
    pub fn endpoint(&self, path: &str) -> (u16, String) {
        http_get(&format!("http://{}{path}", self.address()))
    }

    /// The sum of the series whose line starts so.
    pub fn metric(&self, prefix: &str) -> f64 {
        let (_, text) = self.endpoint("/metrics");
        let series = text.lines().filter(|line| line.starts_with(prefix));
        series
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The status is 0 if nothing answers.
pub fn http_get(url: &str) -> (u16, String) {
    let output = Program::new("curl")
        .args("-sg --max-time 10 -w %{http_code}")
        .arg(url)
        .run(b"");
    let text = String::from_utf8_lossy(&output.stdout);
    let (body, status) = text.split_at(text.len() - 3);
    (status.parse().unwrap(), body.into())
}

/// From below the kernel's own range, so that a port stays free while its server is down.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 10_000 + (std::process::id() * 997 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
    let mut ports = std::iter::repeat_with(|| next() as u16);
    ports
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}
