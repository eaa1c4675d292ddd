#!/usr/bin/env bash
# Installs a Windows Python under Debian 12's Wine 8, with what the default tests need. FOLDER/python runs it.
set -euo pipefail
# On Windows, versions before 3.11.8 read some file names in the ANSI code page, so they are the harder test.
version=3.11.7
folder=$(realpath -m "${1:?usage: wine.sh FOLDER}")
project=$(realpath "$(dirname "$0")/../..")
windows=$folder/windows

if ! command -v wine >/dev/null || ! command -v ld >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends wine wine64 binutils
fi

# pip judges markers by the platform that it runs on, so pytest's colorama has to be named.
requirements=$(python3 - "$project/pyproject.toml" <<'END'
import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))["project"]
needed = project["dependencies"] + project["optional-dependencies"]["test"]
print(*(line for line in needed if "python_version" not in line), "colorama", sep="\n")
END
)
wanted="$(cksum <"$0") $requirements"
link_checkout() { echo "Z:$project" >"$windows/Lib/site-packages/checkout.pth"; }
[ "$(cat "$folder/installed" 2>/dev/null)" = "$wanted" ] && link_checkout && exit 0
rm -rf "$windows" "$folder/prefix"

micromamba create -q -y -p "$windows" --platform win-64 -c conda-forge "python=$version"
rm -rf "${windows:?}/lib" # packages laid out for Linux, whose folder Wine would take for Lib
python3 -m venv "$folder/pip"
"$folder/pip/bin/pip" install -q --no-compile --target "$windows/Lib/site-packages" \
  --platform win_amd64 --python-version "$version" --only-binary=:all: -r <(echo "$requirements")
link_checkout

# Wheels built from Rust import one function from a library that Wine 8 lacks. It has the same under an older name.
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$folder/random.def"
ld -m i386pep --shared -e 0 "$folder/random.def" -o "$windows/bcryptprimitives.dll"

mkdir -p "$folder/home"
cat >"$folder/python" <<END
#!/usr/bin/env bash
# Python cannot start on Wine's handles for files and terminals, so it is given pipes.
set -o pipefail
in_prefix() {
  env -i PATH=/usr/bin:/bin HOME='$folder/home' LANG=C.UTF-8 WINEPREFIX='$folder/prefix' WINEDEBUG=-all \\
    WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=' WINEPATH='Z:$windows;Z:$windows/Library/bin' "\$@"
}
: | {
  in_prefix wine '$windows/python.exe' "\$@"
  status=\$?
  in_prefix wineserver -k # a process that was left behind would keep the pipe open for ever
  exit "\$status"
} 2>&1 | cat
END
chmod +x "$folder/python"
"$folder/python" -c 'import subprocess; subprocess.run(["winecfg", "-v", "win10"], check=True)'
echo "$wanted" >"$folder/installed"
