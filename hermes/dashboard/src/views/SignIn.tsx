/** Asks for the token, and then shows whatever the address names. */

import { useState } from "react";
import { request } from "../lib/api";
import { useAction } from "../lib/hooks";
import { signIn } from "../lib/session";
import { Notice } from "../ui/parts";

export function Brand() {
  return (
    <div className="brand">
      <svg viewBox="0 0 24 24" aria-hidden>
        <path d="M8 6v12M16 6v12M8 14l8-4" />
      </svg>
      <span>hermes</span>
    </div>
  );
}

export function SignIn() {
  const [secret, setSecret] = useState("");
  const { act, busy, error } = useAction();
  async function submit() {
    await request("/tasks?limit=1", {}, secret.trim());
    signIn(secret.trim());
  }
  return (
    <form className="card sign-in" onSubmit={(event) => (event.preventDefault(), act(submit))}>
      <Brand />
      <p className="note">
        Enter the server’s token: the value of <code>HERMES_TOKEN</code>, or the one that it printed as it started.
      </p>
      <label>
        Token
        <input type="password" required autoFocus value={secret} onChange={(event) => setSecret(event.target.value)} />
      </label>
      <Notice>{error}</Notice>
      <button className="button primary" disabled={busy}>
        Sign in
      </button>
    </form>
  );
}
