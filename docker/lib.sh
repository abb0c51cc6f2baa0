# Shared by the scripts in this folder.
source "$(dirname "${BASH_SOURCE[0]}")/../bin/lib.sh"

compose() {
  docker compose -f "$root/docker/compose.yaml" "$@"
}

require_cluster() {
  [ -n "$(compose ps -q --status running jobmanager)" ] ||
    refuse "The cluster is not up. Start it with: docker compose -f docker/compose.yaml up --wait"
}
