//! `hermes serve`

use std::time::Duration;

use serde_json::json;
use tokio::net::TcpListener;

use crate::cli::exit::{Exit, bad_usage};
use crate::cli::project::{Driver, Project};
use crate::cli::terminal::output::{note, print_either};
use crate::config::{Purpose, Services};
use crate::error::Result;
use crate::serve::{Api, Expose, Token, listen};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
const TOKEN_VARIABLE: &str = "HERMES_TOKEN";
/// How long the requests in hand may take once the runs have stopped.
const LAST_REPLIES: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Serve {
    /// Where to listen. Port 0 takes any that is free [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

impl Serve {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let options = project.options.clone();
        let config = project.load(Purpose::Run)?;
        // Before the store is opened, so that a server which cannot start takes over no run.
        let given = config.services.variables.get(TOKEN_VARIABLE).map(Token::new).transpose();
        let given = given.map_err(|error| error.context(TOKEN_VARIABLE))?;
        let address = self.listen.or_else(|| config.services.listen.clone()).unwrap_or(DEFAULT_ADDRESS.into());
        let listener = TcpListener::bind(&address).await.map_err(|error| {
            bad_usage(format!(
                "cannot listen on `{address}`: {error}; give a free one, as in `--listen {DEFAULT_ADDRESS}`"
            ))
        })?;
        let driver = Driver::open(config, &options).await?;
        let ended = serve(&driver, listener, given).await;
        driver.close(ended).await
    }
}

async fn serve(
    Driver { runtime, services, signals, json, .. }: &Driver,
    listener: TcpListener,
    given: Option<Token>,
) -> Result<Exit> {
    let Services { expose, callers, hosts, origins, .. } = services;
    let token = given.clone().unwrap_or_else(Token::generate);
    let api = hosts.iter().fold(Api::new(runtime.clone()).token(token.clone()), Api::allow_host);
    let mut router = origins.iter().fold(api, Api::allow_origin).router();
    if !expose.is_empty() {
        let exposed = Expose::new(runtime.clone(), expose)?.token(token.clone());
        let exposed = callers.iter().cloned().fold(exposed, |exposed, (sender, token)| exposed.sender(sender, token));
        router = exposed.router().merge(exposed.grpc_router()).fallback_service(router);
    }

    let (address, made) = (listener.local_addr()?, given.is_none().then(|| token.reveal()));
    let url = format!("http://{address}");
    let shown = made.map(|token| format!("\ntoken: {token}")).unwrap_or_default();
    print_either(*json, &json!({ "url": url, "token": made }), format_args!("listening on {url}{shown}"))?;
    if !address.ip().is_loopback() {
        note("warning: other machines can reach this address, and it has no TLS: put a proxy that has in front of it");
    }

    let stop = async || _ = signals.received().await;
    let drained = async {
        stop().await;
        let drained = runtime.shutdown().await;
        tokio::time::sleep(LAST_REPLIES).await;
        drained
    };
    tokio::select! {
        () = listen(listener, router, stop()) => {}
        drained = drained => drained?,
    }
    Ok(Exit::Done)
}
