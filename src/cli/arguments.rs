//! The command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};

/// Draw a flow, dry-run it, run it.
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
    /// Give up a run that has stopped
    Cancel { run: String },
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
