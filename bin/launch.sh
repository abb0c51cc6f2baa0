# Starts a job. bin/run uses this file, and so does the script `run` of a project that
# bin/new-job has written. It is written for the bash 3.2 that macOS ships.

launcher=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
# Flink's closure cleaner reads private fields of these packages.
opens=(--add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED)

# Flink's call chains are deep, and with the JVM's defaults the JIT compiler takes a third of a
# job's CPU time in its first minute. With these flags it inlines less, and leaves out of its costly
# last tier the code that runs only at the start.
# The large MetaspaceSize spares the full garbage collections that loading Flink's classes would cause.
tuning=(-XX:MaxInlineLevel=5 -XX:FreqInlineSize=100 -XX:InlineSmallCode=1000
  -XX:Tier4InvocationThreshold=50000 -XX:Tier4MinInvocationThreshold=6000
  -XX:Tier4CompileThreshold=150000 -XX:Tier4BackEdgeThreshold=400000 -XX:MetaspaceSize=128m)
# The processor's AES instructions are used only in that last tier, so TLS must reach it early.
tuning+=(-XX:CompileCommand=quiet '-XX:CompileCommand=CompileThresholdScaling,com.sun.crypto.provider.*::*,0.01')
# A job needs throughput more than short pauses. Most of the heap is left for state, which lives long.
collector=(-XX:+UseParallelGC -XX:NewRatio=5)

refuse() {
  printf '%s\n' "$@" >&2
  exit 2
}

require_java() {
  command -v "$java" >/dev/null || refuse "Java 17 or newer is needed, and none is on the PATH."
}

# Java decodes arguments and file names by the locale, and cron and containers often set none.
use_utf8() {
  [ "$(locale charmap 2>/dev/null)" != ANSI_X3.4-1968 ] || export LC_ALL=C.UTF-8
}

# launch NAME CLASS_PATH MAIN_CLASS [ARGUMENT]...: becomes the job's JVM, so that signals reach it.
# The array archive_flags and JAVA_OPTS reach the JVM, and EXTRA_JARS is added to its class path.
launch() {
  require_java
  use_utf8

  # The JVM refuses two collectors, and two archives. A file of options may name either.
  local given=" ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${JAVA_OPTS:-} ${_JAVA_OPTIONS:-}"
  local file='[[:space:]]@|-XX:(Flags|VMOptionsFile)='
  [[ $given =~ $file|-XX:\+Use(Serial|Parallel|G1|Z|Shenandoah|Epsilon)GC ]] || tuning+=("${collector[@]}")
  [[ $given =~ $file|-XX:[^[:space:]]*(Archive|AOT) ]] || tuning+=(${archive_flags[@]+"${archive_flags[@]}"})

  # All temporary files go into one folder, which the class TempFolder deletes.
  local parent=${TMPDIR:-/tmp} temp
  [[ ! $given =~ .*-Djava\.io\.tmpdir=([^[:space:]]+) ]] || parent=${BASH_REMATCH[1]}
  temp=$(mkdir -p "$parent" && mktemp -d "$parent/flink-mysql-run.XXXXXXXX") ||
    refuse "Cannot write temporary files to $parent. Name another folder in TMPDIR."

  exec "$java" "${opens[@]}" "${tuning[@]}" -Dfile.encoding=UTF-8 -Dlog.file="log/$1.log" \
    -Dlog4j2.configurationFile="$launcher/log4j2.properties" ${JAVA_OPTS:-} \
    -Djava.io.tmpdir="$temp" -Dbin.run.tmpdir="$temp" \
    -cp "$2${EXTRA_JARS:+:$EXTRA_JARS}" "${@:3}"
}
