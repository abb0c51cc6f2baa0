# Shared by the scripts in this folder. Written for the bash 3.2 that macOS ships.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/bin/launch.sh"
source "$root/bin/jobs.sh"

# Prints where the class archive of the selected job belongs. An archive fits only one Java, and
# only the jars that it was made from, so its name depends on both.
class_archive() {
  local jar=${classpath%%:*} program key
  program=$(readlink -f "$(command -v "$java")")
  key=$(echo "$program $(date -r "$program" +%s) $classpath" | cksum)
  echo "${jar%.jar}-${key%% *}.jsa"
}
