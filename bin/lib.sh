# Shared by the scripts in this folder. Written for the bash 3.2 that macOS ships.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
# Flink's closure cleaner reads private fields of these packages.
opens=(--add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED)

refuse() {
  printf '%s\n' "$@" >&2
  exit 2
}

# The jobs of this project, in the order of the parent pom.
all_jobs() {
  sed -n 's|.*<module>job-\(.*\)</module>.*|\1|p' "$root/pom.xml"
}

# select_job JOB: sets $module and $main, and builds the module if a source is newer than its jar.
select_job() {
  module=$root/job-$1
  [ -f "$module/pom.xml" ] || refuse "There is no job '$1'. Choose from: $(all_jobs | xargs)"
  main=$(sed -n 's|.*<job.main>\(.*\)</job.main>.*|\1|p' "$module/pom.xml")
  command -v "$java" >/dev/null || refuse "Java 17 or newer is needed, and none is on the PATH."

  # Every `mvn package` or `mvn verify` writes this file, after the jar.
  local built=$module/target/test.classpath
  if [ -f "$built" ] && [ -z "$(find "$root/pom.xml" "$root"/{common,testkit}/{pom.xml,src} \
    "$module"/{pom.xml,src} -newer "$built" -print -quit)" ]; then
    return
  fi
  command -v mvn >/dev/null || refuse "Maven 3.8 or newer is needed, and none is on the PATH."
  echo "Building job-$1 ..." >&2
  (cd "$root" && mvn -B -q package -DskipTests -pl "job-$1" -am >&2 </dev/null) || exit 2
}

# run_test_class NAME [ARGUMENT]...: runs the class of that name beside the selected job's main class.
run_test_class() {
  cd "$module" && exec "$java" "${opens[@]}" ${JAVA_OPTS:-} \
    -cp "target/test-classes:target/classes:$(cat target/test.classpath)" "${main%.*}.$1" "${@:2}"
}
