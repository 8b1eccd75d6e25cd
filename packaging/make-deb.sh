#!/bin/bash
# make-deb.sh BUILD OUT: packs a build configured for /usr into OUT, and prints the package's path.
set -euo pipefail

build=$(realpath -- "$1")
out=$(realpath -- "$2")
packaging=$(dirname -- "$(realpath -- "$0")")

work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd -- "$work"

# dpkg's tools expect this layout.
stage=debian/weir
mkdir -p "$stage/DEBIAN" "$out"
cp -- "$packaging/control" debian/control

meson install -C "$build" --no-rebuild --quiet --destdir "$work/$stage" >&2
mv "$stage"/usr/share/doc/weir/{LICENSE,copyright}
gzip -9n "$stage"/usr/share/man/man?/*

libdir=$(dirname "$stage"/usr/lib/*/weir-supervisor)
# So that a plain "valgrind --tool=taintgrind" finds the engine.
mkdir -p "$stage/usr/libexec/valgrind"
ln -sr "$libdir"/weir-engine/taintgrind-* "$stage/usr/libexec/valgrind/"

version=$(pkg-config --modversion "$libdir/pkgconfig/weir.pc")
architecture=$(dpkg --print-architecture)
echo "libweir ${version%%.*} weir (>= $version)" >"$stage/DEBIAN/shlibs"
echo "activate-noawait ldconfig" >"$stage/DEBIAN/triggers"
depends=$(dpkg-shlibdeps -O "$stage"/usr/bin/* "$libdir/weir-supervisor" "$libdir/libweir.so")

{
    echo "Version: $version"
    echo "Installed-Size: $(du -sk "$stage/usr" | cut -f 1)"
    # libassuan and libdw are loaded on first use, which dpkg-shlibdeps cannot see.
    echo "Depends: ${depends#shlibs:Depends=}, libassuan0, libdw1, libipt2, valgrind"
    # The engine contains Valgrind's core.
    echo "Built-Using: $(dpkg-query -Wf '${source:Package} (= ${source:Version})' valgrind)"
} >generated
sed -e '1,/^$/d' -e "s/^Architecture: any/Architecture: $architecture/" -e '/^Package:/r generated' \
    debian/control >"$stage/DEBIAN/control"
(cd "$stage" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)

package=$out/weir_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$stage" "$package" >/dev/null
echo "$package"
