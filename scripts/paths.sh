# shellcheck shell=bash disable=SC2034
# Where the scripts keep what they fetch. It outlives `make clean`, and serves every checkout.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/enclave-pkcs11}
VENV=$CACHE/python
DEBIAN13=$CACHE/debian13
