set -e -o pipefail
trap 'echo "failed, in the block at line $BLOCK: $BASH_COMMAND" >&2' ERR

# A reader gives the server a terminal of its own, and stops it before starting another.
https-server() {
  if [[ -n ${server-} ]]; then
    kill "$server" 2>/dev/null && wait "$server" || true
  fi
  : >"$HOME/server.log"
  "$(type -P https-server)" "$@" >>"$HOME/server.log" &
  server=$!
  until grep -q '^listening on' "$HOME/server.log"; do
    if ! kill -0 "$server" 2>/dev/null; then
      cat "$HOME/server.log"
      wait "$server"
      return
    fi
    sleep 0.05
  done
}

cargo() {
  echo 'a block that runs cargo is marked `sh no_run`' >&2
  return 1
}
