#!/usr/bin/env bash
# Gets WordNet and spaCy's English model for the environment in $1.
# Where NLTK's and spaCy's own downloads are out of reach, it unpacks Debian's and conda-forge's
# packages into that environment. Nothing here needs root.
set -euo pipefail
environment=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

found() {
  "$environment/bin/python" -c "from isicbench.data import resources; resources.$1()" 2>"$scratch/log"
}

unpack_wordnet() {
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache"
    -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$scratch/lists/partial" "$scratch/cache/archives/partial" "$environment/nltk_data/corpora" &&
    "${apt[@]}" update &&
    (cd "$scratch" && "${apt[@]}" download wordnet-base) &&
    dpkg-deb --extract "$scratch"/wordnet-base*.deb "$scratch/wordnet" &&
    mv "$scratch/wordnet/usr/share/wordnet" "$environment/nltk_data/corpora/"
}

unpack_spacy_model() {
  local packages
  packages=$("$environment/bin/python" -c "import sysconfig; print(sysconfig.get_path('purelib'))") &&
    "$environment/bin/python" "$(dirname "$0")/conda_forge.py" "$scratch/conda" spacy-model-en_core_web_sm=3.8.0 &&
    cp -RL "$(find "$scratch/conda" -type d -name en_core_web_sm | head -n 1)" "$packages/"
}

for resource in wordnet_folder:unpack_wordnet spacy_folder:unpack_spacy_model; do
  if ! found "${resource%:*}"; then
    "${resource#*:}" || true
    found "${resource%:*}" || { tail -n 1 "$scratch/log" >&2; exit 3; }
  fi
done
