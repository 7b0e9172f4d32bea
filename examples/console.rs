//! Runs an example's flow, and puts its request for approval to whoever is at the terminal.

use std::io;

use hermes::prelude::*;

/// Goes on with the run of `flow` that is WAITING, if there is one, and otherwise starts one with `input`.
pub async fn run(runtime: &Runtime, flow: &str, input: Value) -> Result<()> {
    let mut result = match runtime.runs().recipient(flow).status(Status::Waiting).await?.pop() {
        Some(waiting) => runtime.resume(&waiting.request_id).await,
        None => runtime.run_once(flow, input).await,
    };
    if let Some(id) =
        result.as_ref().err().filter(|error| error.kind() == ErrorKind::Waiting).and_then(Error::request_id).cloned()
    {
        let wait = runtime.waits(&id).await?.into_iter().next();
        println!("Waiting on {}\nApprove? [y/n]", wait.map(|wait| format!("{:#}", *wait.content)).unwrap_or_default());
        match tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.map_err(Error::permanent)?.transpose()? {
            Some(answer) if answer.trim() == "y" => runtime.approve(&id).by("terminal").await?,
            Some(_) => runtime.reject(&id, "declined at the terminal").by("terminal").await?,
            None => {
                println!("Run {id} is still WAITING. Run this again to answer it.");
                return runtime.shutdown().await;
            }
        }
        result = runtime.wait(&id).await;
    }
    if let Some(id) = result.as_ref().map_or_else(Error::request_id, |reply| Some(&reply.request_id)) {
        println!("{}\n", runtime.trace(id).await?);
    }
    runtime.shutdown().await?;
    println!("{}", result?.content);
    Ok(())
}
