//! The settings of the SQL tools, and their cards.

use std::path::Path;
use std::sync::Arc;

use super::page::{Change, Changed, Page, Query};
#[cfg(feature = "postgres")]
use super::postgres::Postgres;
use super::sqlite;
use crate::context::Context;
use crate::error::Result;
use crate::id::Name;
use crate::policy::Policy;
use crate::tool::{IntoTools, Tool};
use crate::tools::built_in::{BuiltIn, bad_setting};
use crate::tools::thread::on_thread;

/// How many calls of each tool run at once, unless a policy says otherwise.
const CONNECTIONS: usize = 8;

/// The tool `sql.query`, which only reads, and `sql.execute` if the database is [`writable`](Self::writable).
pub struct Sql {
    name: Name,
    database: Database,
    writable: bool,
}

enum Database {
    Sqlite(Arc<Path>),
    #[cfg(feature = "postgres")]
    Postgres(Box<Postgres>),
}

impl Sql {
    /// On a SQLite file, which must exist.
    pub fn sqlite(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let found = path.canonicalize().ok().filter(|found| found.is_file());
        let found = found.ok_or_else(|| bad_setting(format!("there is no database file at {}", path.display())))?;
        Ok(Self::on(Database::Sqlite(found.into())))
    }

    /// On the PostgreSQL database at `postgres://user:password@host/database`. Nothing connects until a call.
    #[cfg(feature = "postgres")]
    pub fn postgres(dsn: &str) -> Result<Self> {
        Ok(Self::on(Database::Postgres(Postgres::new(dsn)?.into())))
    }

    /// Sets what the tools' names start with, in place of `sql`.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Adds the tool `execute`, which changes the database. A person must approve every call of it.
    pub fn writable(self) -> Self {
        Self { writable: true, ..self }
    }

    /// Takes PostgreSQL's password from the named secret, which is fetched afresh if the server refuses it.
    #[cfg(feature = "postgres")]
    pub fn password_secret(mut self, name: impl Into<Name>) -> Self {
        if let Database::Postgres(server) = &mut self.database {
            server.password_secret = Some(name.into());
        }
        self
    }

    /// Allows a PostgreSQL role such as a superuser, whose queries can read and write the server's files.
    #[cfg(feature = "postgres")]
    pub fn allow_privileged_role(mut self) -> Self {
        if let Database::Postgres(server) = &mut self.database {
            server.allow_privileged_role = true;
        }
        self
    }

    /// On no database, for checking a configuration whose DSN is not set.
    #[cfg(feature = "config")]
    pub(crate) fn stand_in() -> Self {
        Self::on(Database::Sqlite(Path::new("/").into()))
    }

    fn on(database: Database) -> Self {
        Self { name: "sql".into(), database, writable: false }
    }
}

impl Database {
    /// What a model must know to write its SQL.
    fn dialect(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "a SQLite database. Placeholders are ?1, ?2. `sqlite_schema` describes the tables.",
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => {
                "a PostgreSQL database. Placeholders are $1, $2. `information_schema.columns` describes the tables."
            }
        }
    }

    async fn query(self: Arc<Self>, query: Query, ctx: Context) -> Result<Page> {
        match &*self {
            Self::Sqlite(path) => {
                let path = path.clone();
                on_thread(&ctx, move |_, caller| sqlite::query(&path, &query, caller)).await
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(server) => server.query(&query, &ctx).await,
        }
    }

    async fn execute(self: Arc<Self>, change: Change, ctx: Context) -> Result<Changed> {
        match &*self {
            Self::Sqlite(path) => {
                let path = path.clone();
                on_thread(&ctx, move |_, caller| sqlite::execute(&path, &change, caller)).await
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(server) => server.execute(&change, &ctx).await,
        }
    }
}

impl IntoTools for Sql {
    fn into_tools(self) -> Vec<Arc<dyn Tool>> {
        let (name, dialect, database) = (self.name, self.database.dialect(), Arc::new(self.database));
        let description = format!("Runs one SELECT, and gives a page of its rows, from {dialect}");
        let mut query = BuiltIn::new(format!("{name}.query"), description, &database, Database::query).idempotent(true);
        query.card.policy = Policy::new().concurrency(CONNECTIONS);
        let mut tools = query.into_tools();
        if self.writable {
            let description = format!("Runs one statement, once a person has approved it, to change {dialect}");
            let mut execute = BuiltIn::new(format!("{name}.execute"), description, &database, Database::execute);
            (execute.approve, execute.card.policy) = (true, Policy::new().concurrency(CONNECTIONS));
            tools.push(Arc::new(execute));
        }
        tools
    }
}
