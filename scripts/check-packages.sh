#!/usr/bin/env bash
# Checks what a user outside this checkout gets from its files:
#
# - `mh` installed from Git and from packaged crates;
# - each library's front-page example, in a project that has only that library;
# - the Python package installed from Git, a source distribution and a wheel, its tests and its stubs.
#
# usage: scripts/check-packages.sh
# Needs the tools in .ci/requirements.txt on the PATH.
set -euo pipefail

repository=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

step() { printf -- '--> %s (at %s s)\n' "$1" "$SECONDS"; }

# A repository of the files as they stand, committed or not. This checks contents and not speed, so
# it goes without the workspace's profiles: nothing is optimised, and the builds share what they can.
git init --quiet --initial-branch=checked clone
git --git-dir=clone/.git --work-tree="$repository" add --all
git -C clone checkout-index --all
sed -i '/^\[profile/,$d' clone/Cargo.toml
git -C clone -c user.name=check -c user.email=check@localhost commit --quiet --all --message=Check
export CARGO_TARGET_DIR=$work/target CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0

printf 'name,x,y\na,0,0\nb,3,4\nc,3,0\nd,0,4\n' > cities.csv
solves_a_tour() { "$1/bin/mh" tsp "$work/cities.csv" --json | grep '"length": 14'; }

step "The command, from Git"
cargo install --quiet --debug --locked --git "file://$work/clone" --branch checked --root from-git mh-cli
solves_a_tour from-git

step "The command, from packaged crates"
mapfile -t crates < <(ls --ignore=mh-python clone/crates)
(cd clone && cargo package --quiet --no-verify --exclude-lockfile "${crates[@]/#/--package=}")
mkdir -p rust/packages rust/.cargo
cd rust
for crate in "${crates[@]}"; do
    mkdir "packages/$crate"
    tar --extract --strip-components=1 --directory="packages/$crate" --file ../target/package/"$crate"-*.crate
    grep --quiet 'Apache License' "packages/$crate/LICENSE-APACHE"
    grep --quiet 'Permission is hereby granted' "packages/$crate/LICENSE-MIT"
done
# The unpacked crates stand in for a registry.
{
    echo '[patch.crates-io]'
    for crate in "${crates[@]}"; do echo "$crate = { path = '$PWD/packages/$crate' }"; done
} > .cargo/config.toml
cargo install --quiet --debug --path packages/mh-cli --root from-packages
solves_a_tour from-packages

step "Each library alone"
for crate in "${crates[@]}"; do
    [ "$crate" != mh-cli ] || continue
    cargo new --quiet --lib --vcs none "uses-$crate"
    # With syn as the command's macros have it, they and all that uses them aren't built again.
    printf '%s\n' "$crate = '*'" '[build-dependencies]' "syn = { version = '3', features = ['full'] }" \
        >> "uses-$crate/Cargo.toml"
    # The first block of code in the crate's front page, run as rustdoc runs it.
    awk '/^\/\/! ```/ { fences++ } fences { print } fences == 2 { exit }' \
        "packages/$crate/src/lib.rs" > "uses-$crate/src/lib.rs"
    echo -n "$crate: "
    (cd "uses-$crate" && cargo test --quiet --doc | grep 'ok. 1 passed')
done
cd ..

installs() {
    python3 -m venv --without-pip "$1"
    pip --python "$1/bin/python" install --quiet --no-compile --disable-pip-version-check "$2"
    "$1/bin/python" -c 'import mh; print(mh.sample("-x^2", variables={"x": {}}, ess=500))'
    solves_a_tour "$1"
}
export MATURIN_PEP517_ARGS="--profile dev"

# Git's files are the newest, so after its build the others find little left to compile.
step "Python, from Git"
installs python-git "git+file://$work/clone@checked"

step "Python, from a source distribution"
(cd clone && maturin sdist --out "$work/dist")
installs python-source dist/mh_mcmc-*.tar.gz

step "Python, from a wheel"
(cd clone && maturin build --quiet --profile dev --locked --out "$work/dist")
installs python-wheel dist/mh_mcmc-*-cp311-abi3-*.whl

step "Python's tests and stubs"
# The tests also need pandas, Polars, SciPy and ArviZ, which the tools' environment lends.
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
python3 -c "$packages" > "$(python-wheel/bin/python -c "$packages")/tools.pth"
python-wheel/bin/python -m pytest --quiet -p no:cacheprovider "$repository/crates/mh-python/tests"
python-wheel/bin/python -m mypy.stubtest mh._native
