//! `tadka secret`.

use std::io::{IsTerminal, Read};

use tadka_api::{Client, Command, Event};

use crate::arguments::SecretAction;
use crate::ask;
use crate::output::{Exit, Refusal, say, tell};

/// Well past the longest secret, so that the store gives the refusal.
const MOST_READ: u64 = 1_000_000;

pub async fn act(client: &Client, action: SecretAction) -> Result<Exit, Refusal> {
    let (confirmation, command) = match action {
        SecretAction::Set { name, hosts } => (
            format!("{name} is set. Use it as {{{{ secrets.{name} }}}}."),
            Command::SetSecret { value: read_value(&name)?, name, hosts },
        ),
        SecretAction::Bind { name, hosts } => {
            (format!("{name} goes to {}.", destinations(&hosts)), Command::BindSecret { name, hosts })
        }
        SecretAction::Remove { name } => (format!("{name} is removed."), Command::RemoveSecret { name }),
        SecretAction::List => ("There are no secrets; `tadka secret set NAME` adds one.".into(), Command::Secrets),
    };
    match ask(client, command).await? {
        Event::Secrets(all) if !all.is_empty() => {
            all.iter().for_each(|secret| say(&format!("{}\t{}", secret.name, destinations(&secret.hosts))))
        }
        _ => tell(&confirmation),
    }
    Ok(Exit::Done)
}

fn destinations(hosts: &[String]) -> String {
    if hosts.is_empty() { "any host that a flow spells out".into() } else { hosts.join(", ") }
}

fn read_value(name: &str) -> std::io::Result<String> {
    let input = std::io::stdin();
    let value = if input.is_terminal() {
        rpassword::prompt_password(format!("Value of {name}: "))
    } else {
        std::io::read_to_string(input.take(MOST_READ))
    }?;
    Ok(value.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
