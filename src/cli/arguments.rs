//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};
use tadka_flow::{Size, Status};

/// Draw a flow, dry-run it, enable it.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exit status: 0 done, 1 the run failed, 2 bad flow or usage, 3 it stopped for you.")]
pub struct Arguments {
    /// Open the window on this flow
    pub flow: Option<PathBuf>,
    #[command(subcommand)]
    pub action: Option<Action>,
}

#[derive(Subcommand)]
pub enum Action {
    /// Find everything that is wrong with some flows
    Check {
        #[arg(required = true, value_name = "FLOW")]
        flows: Vec<PathBuf>,
        /// Print the problems as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the node types, or explain one
    Nodes {
        #[arg(value_name = "TYPE")]
        node_type: Option<String>,
        /// Print the declarations as JSON
        #[arg(long)]
        json: bool,
        /// Print the manual's reference page
        #[arg(long, conflicts_with_all = ["json", "node_type"])]
        markdown: bool,
    },
    /// Run a flow once
    Run(Run),
    /// Go on with a run that failed, was interrupted or is uncertain
    Resume(Resume),
    /// Let a waiting run send what it shows
    Approve {
        run: String,
        /// End the run instead, sending nothing more
        #[arg(long)]
        deny: bool,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a run and give it up
    Cancel { run: String },
    /// Review a dry run of a flow, then let its triggers start it
    Enable {
        flow: PathBuf,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        /// JSON for a webhook to give in the dry run, as {"body": …}; - is standard input
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
    },
    /// Stop a flow's triggers; runs that have begun go on
    Disable { flow: PathBuf },
    /// List the enabled flows and the state of their triggers
    Flows {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Run the enabled flows, and those named, with no window
    Serve {
        #[arg(value_name = "FLOW")]
        flows: Vec<PathBuf>,
        #[command(flatten)]
        address: Address,
    },
    /// Start serving at login
    #[command(subcommand)]
    Service(ServiceAction),
    /// List the coming times of a flow's schedules
    Next {
        flow: PathBuf,
        /// Count from this time instead of now
        #[arg(long, value_name = "RFC3339")]
        after: Option<String>,
        /// How many
        #[arg(long, default_value_t = 5)]
        count: usize,
    },
    /// List past runs, or show one with its items
    Runs(Runs),
    /// Show what a flow as it is now would have sent differently in its past runs
    Replay {
        flow: PathBuf,
        /// How many runs to go through
        #[arg(long, default_value_t = 10, value_name = "N")]
        last: usize,
        /// Print the differences as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show how much room the history takes, or limit it
    History {
        /// Past this, such as 500MB, finished runs are removed
        #[arg(long, value_name = "SIZE")]
        limit: Option<Size>,
    },
    /// Keep the keys and tokens that flows use
    #[command(subcommand)]
    Secret(SecretAction),
}

#[derive(Args)]
pub struct Run {
    pub flow: PathBuf,
    /// Make the reads, and show each write in place of sending it
    #[arg(long)]
    pub dry_run: bool,
    /// JSON for the trigger to give; an array is several items, and - is standard input
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Start over instead of resuming an interrupted run, and retry entries that were set aside
    #[arg(long)]
    pub fresh: bool,
}

#[derive(Args)]
pub struct Resume {
    pub run: String,
    /// Send the uncertain write again
    #[arg(long, conflicts_with = "skip")]
    pub resend: bool,
    /// Leave out the item of the uncertain write
    #[arg(long)]
    pub skip: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Runs {
    #[arg(conflicts_with_all = ["flow", "status", "limit"])]
    pub run: Option<String>,
    /// Only those of this flow
    #[arg(long)]
    pub flow: Option<PathBuf>,
    /// Only those with this status
    #[arg(long)]
    pub status: Option<Status>,
    /// The most to list [default: 30, or 10000 as JSON]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Print them as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Address {
    /// The port for webhooks
    #[arg(long, env = "TADKA_PORT", default_value_t = tadka_host::DEFAULT_PORT)]
    port: u16,
    /// Take webhooks at this address, such as 0.0.0.0 or 0.0.0.0:80, in place of 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

impl Address {
    pub fn resolve(&self) -> Result<SocketAddr, String> {
        let listen = self.listen.as_deref().unwrap_or("127.0.0.1").replace("localhost", "127.0.0.1");
        let with_port = listen.parse().or_else(|_| listen.parse().map(|address| SocketAddr::new(address, self.port)));
        with_port.map_err(|_| format!("{listen:?} is not an address such as 0.0.0.0 or 0.0.0.0:80"))
    }
}

#[derive(Subcommand)]
pub enum ServiceAction {
    /// Serve the enabled flows from now on, and after every login
    Install(Address),
    /// Stop that
    Uninstall,
}

#[derive(Subcommand)]
pub enum SecretAction {
    /// Set a secret to the value on standard input
    Set {
        name: String,
        /// Send it only to this host; give it once for each
        #[arg(long = "host", value_name = "HOST")]
        hosts: Vec<String>,
    },
    /// Let a secret go to these hosts and no others, even where data chooses the host; none lifts that
    Bind {
        name: String,
        #[arg(value_name = "HOST")]
        hosts: Vec<String>,
    },
    /// List the names and their hosts
    List,
    /// Forget a secret
    Remove { name: String },
}

pub fn nearest_action(word: &str) -> String {
    tadka_flow::did_you_mean(word, Arguments::command().get_subcommands().map(clap::Command::get_name))
}
