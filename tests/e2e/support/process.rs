//! Child processes, and ports for them.

use std::fmt;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::eventually;

pub const NARTHEX: &str = env!("CARGO_BIN_EXE_narthex");

#[derive(Debug)]
pub struct Output {
    /// -1 when a signal ended the process.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output, if the exit code was 0.
    pub fn into_result(self) -> Result<String, Self> {
        if self.code == 0 { Ok(self.stdout) } else { Err(self) }
    }

    /// Asserts exit code 0, and returns standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.code == 0, "{self}");
        self.stdout
    }

    /// Asserts another exit code than 0, and returns standard error.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(self.code != 0, "{self}");
        self.stderr
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).expect("JSON on standard output")
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}\nstdout: {}\nstderr: {}", self.code, self.stdout, self.stderr)
    }
}

/// A running child, killed on drop. Its output goes to files, so it never blocks on a pipe.
pub struct Process {
    child: Child,
    description: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let append = |file| Stdio::from(File::options().append(true).open(file).unwrap());
        let description = format!("{command:?}");
        match command.stdin(stdin).stdout(append(&stdout)).stderr(append(&stderr)).spawn() {
            Ok(child) => Self { child, description, stdout, stderr },
            Err(error) => panic!("can't start {description}: {error}"),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.try_wait().unwrap().map(|status| status.code().unwrap_or(-1))
    }

    /// Sends a signal by name, such as `TERM` or `STOP`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert!(self.exit_code().is_none(), "{} has ended already", self.description);
        run_command(Command::new("kill").args(["-s", name, &self.id().to_string()]), "").success();
    }

    pub fn kill(&mut self) {
        // Both fail only when the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    #[track_caller]
    pub fn wait(&mut self) -> Output {
        // Most commands end well within one interval of `eventually`.
        for _ in 0..100 {
            if self.exit_code().is_none() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        let code = eventually(&format!("the end of {}", self.description), || {
            self.exit_code().ok_or_else(|| self.stdout() + &self.stderr())
        });
        Output { code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

#[track_caller]
pub fn run_command(command: &mut Command, input: &str) -> Output {
    Process::spawn(command, input).wait()
}

/// The built binary, with none of the settings that it would take from the environment.
pub fn narthex_command() -> Command {
    isolated_command(NARTHEX)
}

pub fn isolated_command(binary: &str) -> Command {
    let mut command = Command::new(binary);
    command.env("KUBECONFIG", "/dev/null").env("NO_COLOR", "1").env_remove("RUST_BACKTRACE");
    command.env_remove("NARTHEX_ADDRESS").env_remove("POD_NAMESPACE").env_remove("GATEWAY_NAME");
    for name in ["NARTHEX_CA", "NARTHEX_RELEASE", "NARTHEX_TOKEN", "NARTHEX_TOKEN_FILE"] {
        command.env_remove(name);
    }
    command
}

/// Runs the built binary, with no cluster and no server.
#[track_caller]
pub fn narthex(args: &[&str]) -> Output {
    run_command(narthex_command().args(args), "")
}

/// A free loopback `HOST:PORT`, below the range from which the kernel gives ports to outgoing connections.
pub fn free_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        // Starting from the process id keeps test processes that share a testbed apart.
        let offset = std::process::id() % 97 * 101 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let address = format!("127.0.0.1:{}", 20_000 + offset % 10_000);
        if TcpListener::bind(&address).is_ok() {
            return address;
        }
    }
}
