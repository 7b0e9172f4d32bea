//! `hermes mcp`

use crate::cli::door::Door;
use crate::cli::exit::{Exit, bad_usage};
use crate::cli::project::{Driver, Project};
use crate::config::Purpose;
use crate::error::Result;
use crate::serve::{self, Expose};

#[derive(clap::Args)]
pub struct Mcp {
    /// Serve streamable HTTP here, at /mcp, and not standard input and output
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Tell clients that this changes nothing. It may be a pattern, and may be repeated
    #[arg(long, value_name = "NAME")]
    read_only: Vec<String>,
}

impl Mcp {
    pub async fn run(self, project: Project) -> Result<Exit> {
        let options = project.options.clone();
        let config = project.load(Purpose::Run)?;
        if config.expose().is_empty() {
            return Err(bad_usage("there is nothing to offer: list agents, flows or tools under `expose`"));
        }
        let door = match &self.listen {
            Some(address) => Some(Door::open(address, &config.services).await?),
            None => None,
        };
        let driver = Driver::open(config, &options).await?;
        let ended = self.serve(&driver, door).await;
        driver.close(ended).await
    }

    async fn serve(&self, driver: &Driver, door: Option<Door>) -> Result<Exit> {
        let services = &driver.services;
        let exposed = Expose::new(driver.runtime.clone(), &services.expose)?;
        let offer = |exposed| self.read_only.iter().try_fold(serve::Mcp::new(exposed), serve::Mcp::read_only);
        let Some(door) = door else {
            return tokio::select! {
                ended = offer(exposed)?.stdio() => ended.map(|()| Exit::Done),
                _ = driver.signals.received() => Ok(Exit::Done),
            };
        };
        let mcp = offer(door.admit(exposed, services))?.allow_host(door.listener.local_addr()?.to_string());
        let mcp = services
            .origins
            .iter()
            .fold(services.hosts.iter().fold(mcp, serve::Mcp::allow_host), serve::Mcp::allow_origin);
        door.serve(driver, mcp.router(), "/mcp").await
    }
}
