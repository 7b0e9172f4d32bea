mod events;
mod figures;
mod flows;
mod safety;
mod support;
mod tasks;
mod waits;
