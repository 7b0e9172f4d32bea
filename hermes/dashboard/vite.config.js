import { createHash } from "node:crypto";
import { defineConfig } from "vite";

/** Puts the script and the styles inside the page, and writes the policy that allows only them. */
function onePage() {
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return {
    name: "one-page",
    enforce: "post",
    // Last of all, since the list of licences is made from the script.
    generateBundle: {
      order: "post",
      handler(_, bundle) {
        const take = (ending) => {
          const name = Object.keys(bundle).find((name) => name.endsWith(ending));
          const { code, source } = bundle[name];
          Reflect.deleteProperty(bundle, name);
          return code ?? source;
        };
        // Either would change where the HTML parser thinks that the script ends.
        const script = take(".js").replace(/<(\/script|!--)/gi, "\\x3c$1");
        const style = take(".css");
        const page = bundle["index.html"];
        page.source = page.source
          .replace(/<link rel="stylesheet"[^>]*>/, () => `<style>${style}</style>`)
          .replace(/<script [^>]*><\/script>/, () => `<script type="module">${script}</script>`);
        const policy = [
          "default-src 'none'",
          `script-src ${hash(script)}`,
          `style-src ${hash(style)}`,
          "connect-src 'self'",
          "img-src data:",
          "base-uri 'none'",
          "form-action 'none'",
          "frame-ancestors 'none'",
          "require-trusted-types-for 'script'",
        ];
        this.emitFile({ type: "asset", fileName: "policy.txt", source: `${policy.join("; ")}\n` });
      },
    },
  };
}

export default defineConfig({
  plugins: [onePage()],
  build: {
    // An older target would rewrite `light-dark()`, and the choice of theme would be lost.
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    // Libraries mark their modules for React's server rendering, which is not used.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: "licenses.md" },
  },
});
