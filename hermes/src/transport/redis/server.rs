//! One Redis server: connections to it, the names of its keys, and its failures.

use std::time::Duration;

use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, FromRedisValue, RedisError, ScriptInvocation};

use crate::error::{Error, ErrorKind, Result};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than any blocking read.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Server {
    pub client: Client,
    /// Shared by all commands that do not block.
    pub connection: ConnectionManager,
    namespace: String,
}

impl Server {
    pub async fn connect(dsn: &str, namespace: &str) -> Result<Self> {
        // The text is not quoted, since it may hold a password.
        let client = Client::open(dsn).map_err(|_| {
            Error::new(
                ErrorKind::Config,
                "the DSN is not like `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]` or `rediss://…`",
            )
        })?;
        let connection = dial(&client).map_err(|error| failure(&client, error))?;
        let server = Self { client, connection, namespace: namespace.into() };
        let pong = redis::cmd("PING").exec_async(&mut server.connection.clone()).await;
        pong.map_err(|error| server.failure(error))?;
        Ok(server)
    }

    /// A connection for reads that block.
    pub fn dial(&self) -> Result<ConnectionManager> {
        dial(&self.client).map_err(|error| self.failure(error))
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        script.invoke_async(&mut self.connection.clone()).await.map_err(|error| self.failure(error))
    }

    pub async fn query<T: FromRedisValue>(&self, command: &redis::Cmd) -> Result<T> {
        command.query_async(&mut self.connection.clone()).await.map_err(|error| self.failure(error))
    }

    pub fn failure(&self, error: RedisError) -> Error {
        failure(&self.client, error)
    }

    /// `NAMESPACE:PART:PART…`
    pub fn key(&self, parts: &[&str]) -> String {
        let mut key = String::with_capacity(96) + &self.namespace;
        parts.iter().for_each(|part| key.extend([":", part]));
        key
    }

    /// An agent's streams of requests, the most urgent first.
    pub fn lanes(&self, agent: &str) -> [String; 3] {
        [1, 0, -1].map(|priority| self.lane(agent, priority))
    }

    pub fn lane(&self, agent: &str, priority: i64) -> String {
        self.key(&["requests", agent, ["low", "normal", "high"][(priority.signum() + 1) as usize]])
    }

    /// The hash that says which entry holds a request, who waits for it, and how it was answered.
    pub fn message(&self, agent: &str, tenant: Option<&str>, message_id: &str) -> String {
        let tenant = tenant.unwrap_or_default().replace('%', "%25").replace(':', "%3A");
        self.key(&["message", agent, &tenant, message_id])
    }
}

/// It connects when it is first used, and again after each failure. Whoever uses it decides when to try again.
fn dial(client: &Client) -> Result<ConnectionManager, RedisError> {
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    ConnectionManager::new_lazy_with_config(client.clone(), config)
}

fn failure(client: &Client, error: RedisError) -> Error {
    let passing = matches!(error.code(), Some("LOADING" | "BUSY" | "MASTERDOWN" | "READONLY" | "MISCONF" | "OOM"));
    let kind = if passing || error.is_io_error() { ErrorKind::Unreachable } else { ErrorKind::Config };
    Error::new(kind, format!("Redis at {}: {error}", client.get_connection_info().addr()))
}

/// Repeats an operation for as long as Redis is away.
pub(super) async fn ride_out<T, F: Future<Output = Result<T>>>(mut operation: impl FnMut() -> F) -> Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match operation().await {
            Err(error) if error.kind() == ErrorKind::Unreachable && pause == FIRST_PAUSE => {
                tracing::warn!(%error, "waiting for Redis");
            }
            Err(error) if error.kind() == ErrorKind::Unreachable => {}
            ended => return ended,
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
