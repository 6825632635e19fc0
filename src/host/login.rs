//! Starting the serving host at login: systemd, launchd or Task Scheduler.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use tadka_gate::KeyPlace;

use crate::Home;

const UNIT: &str = "tadka.service";
const AGENT: &str = "dev.tadka.host";
const TASK: &str = "Tadka";

/// Gives what to tell the user.
pub fn install_service(home: &Home, address: SocketAddr) -> Result<String, String> {
    let program = std::env::current_exe()
        .map_err(|error| format!("cannot find this program's own path: {error}"))?
        .display()
        .to_string();
    let own_home = (home.key_place == KeyPlace::File).then(|| home.folder.display().to_string());
    match std::env::consts::OS {
        "windows" => {
            if own_home.is_some() {
                return Err("Task Scheduler cannot be given TADKA_HOME; unset it, or set it for your account".into());
            }
            run(&[
                "schtasks",
                "/Create",
                "/F",
                "/SC",
                "ONLOGON",
                "/TN",
                TASK,
                "/TR",
                &format!("\"{program}\" serve --listen {address}"),
            ])?;
            run(&["schtasks", "/Run", "/TN", TASK])?;
            Ok(format!("The task {TASK} now serves your flows, and starts at each login."))
        }
        "macos" => {
            let file = write(&launch_agent(
                &program,
                address,
                own_home.as_deref(),
                &home.folder.join("host.log").display().to_string(),
            ))?;
            run(&["launchctl", "load", "-w", &file])
                .map(|()| format!("{file} now serves your flows, and starts at each login."))
        }
        _ => {
            let file = write(&systemd_unit(&program, address, own_home.as_deref()))?;
            let start = || {
                run(&["systemctl", "--user", "daemon-reload"])
                    .and_then(|()| run(&["systemctl", "--user", "enable", "--now", UNIT]))
            };
            start().map_err(|why| format!("{file} is written, but not started: {why}"))?;
            Ok(format!(
                "{file} now serves your flows, and starts at each login. `loginctl enable-linger` keeps it going while you are logged out."
            ))
        }
    }
}

pub fn uninstall_service() -> Result<String, String> {
    if cfg!(windows) {
        _ = run(&["schtasks", "/End", "/TN", TASK]);
        run(&["schtasks", "/Delete", "/F", "/TN", TASK])?;
    } else {
        let file = Some(definition_file()?).filter(|file| file.exists()).ok_or("the service is not installed")?;
        let stopped = if cfg!(target_os = "macos") {
            run(&["launchctl", "unload", "-w", &file.to_string_lossy()])
        } else {
            run(&["systemctl", "--user", "disable", "--now", UNIT])
        };
        std::fs::remove_file(&file).map_err(|error| format!("cannot remove {}: {error}", file.display()))?;
        stopped.map_err(|why| format!("{} is removed, but the service may still be running: {why}", file.display()))?;
    }
    Ok("Tadka no longer starts at login.".into())
}

/// It keeps trying, since a host that the window started may hold the data folder for now.
fn systemd_unit(program: &str, address: SocketAddr, home: Option<&str>) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
    };
    let environment =
        home.map(|home| format!("Environment={}\n", quoted(&format!("TADKA_HOME={home}")))).unwrap_or_default();
    format!(
        "[Unit]\nDescription=Tadka's enabled flows\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart={} serve --listen {address}\n{environment}Restart=on-failure\nRestartSec=15\nKillMode=mixed\n\n\
         [Install]\nWantedBy=default.target\n",
        quoted(program)
    )
}

fn launch_agent(program: &str, address: SocketAddr, home: Option<&str>, log: &str) -> String {
    let string = |text: &str| format!("<string>{}</string>", tadka_flow::Escape::html(text));
    let arguments: String = [program, "serve", "--listen", &address.to_string()].map(string).concat();
    let environment = home
        .map(|home| format!("<key>EnvironmentVariables</key><dict><key>TADKA_HOME</key>{}</dict>\n", string(home)))
        .unwrap_or_default();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key>{}\n<key>ProgramArguments</key><array>{arguments}</array>\n{environment}\
         <key>StandardErrorPath</key>{}\n<key>RunAtLoad</key><true/>\n<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n</dict></plist>\n",
        string(AGENT),
        string(log)
    )
}

fn definition_file() -> Result<PathBuf, String> {
    let folders = directories::BaseDirs::new().ok_or("this user has no home folder")?;
    Ok(if cfg!(target_os = "macos") {
        folders.home_dir().join(format!("Library/LaunchAgents/{AGENT}.plist"))
    } else {
        folders.config_dir().join("systemd/user").join(UNIT)
    })
}

fn write(definition: &str) -> Result<String, String> {
    let file = definition_file()?;
    tadka_gate::write_atomically(&file, |file| file.write_all(definition.as_bytes()))
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    Ok(file.display().to_string())
}

fn run(words: &[&str]) -> Result<(), String> {
    let output = Command::new(words[0])
        .args(&words[1..])
        .output()
        .map_err(|error| format!("cannot run {}: {error}", words[0]))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(format!("`{}` failed: {}", words.join(" "), String::from_utf8_lossy(&output.stderr).trim()))
    }
}
