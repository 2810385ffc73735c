//! Finds the primary among the hosts and their addresses, and connects to it.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::net::lookup_host;
use tokio::sync::broadcast;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;

use super::connection::Connection;
use super::describe;
use super::race::Race;
use super::settings::SessionSettings;
use super::target::{Host, Target};
use crate::store::{Hint, StoreError};

pub struct Server {
    target: Target,
    settings: SessionSettings,
    time_limit: Duration,
    heard: broadcast::Sender<Hint>,
    /// By their places in the target.
    hosts: Race<usize>,
    known: Vec<Known>,
}

/// What earlier connections have shown of a host.
struct Known {
    addresses: Race<IpAddr>,
    refuses_options: AtomicBool,
}

impl Server {
    pub fn new(target: Target, time_limit: Duration, heard: broadcast::Sender<Hint>) -> Self {
        let nothing = |_| Known {
            addresses: Race::new(),
            refuses_options: AtomicBool::new(false),
        };
        Self {
            settings: SessionSettings::new(target.options.as_deref(), time_limit),
            known: target.hosts.iter().map(nothing).collect(),
            hosts: Race::new(),
            target,
            time_limit,
            heard,
        }
    }

    /// Returns the connection and the number of its host.
    pub async fn connect(&self) -> Result<(Connection, usize), StoreError> {
        let attempt = |number: usize| async move {
            let (host, known) = (&self.target.hosts[number], &self.known[number]);
            let own_limit = host.config.get_connect_timeout().copied();
            let limit = own_limit.map_or(self.time_limit, |own| own.min(self.time_limit));
            match timeout(limit, self.connect_to_host(host, known, limit)).await {
                Ok(Ok(connection)) => Ok((connection, number)),
                Ok(Err(reason)) => Err(format!("{host}: {reason}")),
                Err(_) => Err(format!("{host}: {}", StoreError::Timeout(limit))),
            }
        };
        let numbers = (0..self.known.len()).collect();
        let found = self.hosts.run(numbers, self.time_limit, attempt).await;
        found.map_err(StoreError::Connect)
    }

    async fn connect_to_host(
        &self,
        host: &Host,
        known: &Known,
        limit: Duration,
    ) -> Result<Connection, String> {
        if host.address.is_some() || host.is_unix_socket() {
            return self.log_in(host, known, host.address).await;
        }
        let found = lookup_host((host.name.as_str(), host.port)).await;
        let found = found.map_err(|error| error.to_string())?;
        let addresses = found.map(|address| address.ip()).collect();
        let attempt = |address| self.log_in(host, known, Some(address));
        known.addresses.run(addresses, limit, attempt).await
    }

    async fn log_in(
        &self,
        host: &Host,
        known: &Known,
        address: Option<IpAddr>,
    ) -> Result<Connection, String> {
        let mut connection = loop {
            let mut config = host.config.clone();
            if let Some(address) = address {
                config.hostaddr(address);
            }
            let options = self.target.options.as_ref();
            let options = options.filter(|_| !known.refuses_options.load(Relaxed));
            if let Some(options) = options {
                config.options(options);
            }
            match Connection::open(&config, self.target.tls.clone(), self.heard.clone()).await {
                // PgBouncer takes none, so each transaction applies them.
                Err(error)
                    if options.is_some()
                        && self.settings.covers_options()
                        && error.code() == Some(&SqlState::PROTOCOL_VIOLATION)
                        && describe(&error).contains("startup parameter") =>
                {
                    known.refuses_options.store(true, Relaxed);
                }
                opened => break opened.map_err(|error| describe(&error))?,
            }
        };
        let role = connection.set_up(&self.settings).await;
        let role = role.map_err(|error| describe(&error))?;
        match self.target.is_read_only {
            _ if role.is_standby => Err("it is a standby".into()),
            Some(false) if role.is_read_only => Err("it does not allow writes".into()),
            Some(true) if !role.is_read_only => Err("it is not read-only".into()),
            _ => Ok(connection),
        }
    }
}

/// Makes the pool's connections.
pub struct Connector(pub Arc<Server>);

impl Manager for Connector {
    type Type = (Connection, usize);
    type Error = StoreError;

    async fn create(&self) -> Result<Self::Type, StoreError> {
        Box::pin(self.0.connect()).await
    }

    /// Once another host has answered in its place, a host's connections are not tried any more.
    async fn recycle(
        &self,
        (connection, host): &mut Self::Type,
        _: &Metrics,
    ) -> RecycleResult<StoreError> {
        if connection.client.is_closed() || self.0.hosts.winner() != Some(*host) {
            return Err(RecycleError::Backend(StoreError::Closed));
        }
        Ok(())
    }
}
