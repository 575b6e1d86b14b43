#!/bin/bash
# Usage: deb.sh FOLDER VERSION [BACKEND]...
# Writes tenon, tenon-dev and one package for each further backend into FOLDER. `make deb` calls it.
set -euo pipefail
umask 022
out=$1 version=$2
shift 2
architecture=$(dpkg --print-architecture)
rm -rf "$out"
mkdir -p "$out/debian"
echo 'Source: tenon' >"$out/debian/control" # dpkg-shlibdeps wants one.

# stage PACKAGE TARGET...
stage() {
    $MAKE -s "${@:2}" DESTDIR="$out/$1" PREFIX=/usr LIBDIR="/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)"
    install -D -m 644 LICENSE "$out/$1/usr/share/doc/$1/copyright"
    find "$out/$1" -path '*/notices/*.txt' | sort | while read -r notice; do
        printf '\n==== %s, which is linked statically ====\n\n' "$(basename "$notice" .txt)"
        cat "$notice"
    done >>"$out/$1/usr/share/doc/$1/copyright"
    mkdir "$out/$1/DEBIAN"
}

# pack PACKAGE DEPENDS DESCRIPTION
pack() {
    local root=$out/$1 binaries needed=
    mapfile -t binaries < <(find "$root" -type f \( -name '*.so*' -o -path '*/bin/*' \))
    if ((${#binaries[@]})); then
        strip --strip-unneeded "${binaries[@]}"
        needed=$(cd "$out" && dpkg-shlibdeps -O --ignore-missing-info --warnings=0 "${binaries[@]}" | cut -d= -f2-)
    fi
    (cd "$root" && find . -name '*.ini' | cut -c2-) >"$root/DEBIAN/conffiles"
    printf '%s\n' "Package: $1" "Version: $version" "Architecture: $architecture" 'Maintainer: The Tenon project' \
        'Section: libs' "Depends: $2${2:+${needed:+, }}$needed" "Description: $3" >"$root/DEBIAN/control"
    dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/$1_${version}_$architecture.deb"
    rm -r "$root"
}

stage tenon install-core install-backend-cpu_ref install-backend-cpu_simd
echo 'activate-noawait ldconfig' >"$out/tenon/DEBIAN/triggers"
pack tenon '' 'tensor operators: the core, the command, cpu_ref and cpu_simd'

stage tenon-dev install-dev
pack tenon-dev "tenon (= $version)" 'tensor operators: headers for applications and backends'

# dpkg leaves a removed package's config in place, where it would name a missing plugin. So the ini file is put aside,
# with any edits, until the package comes back or is purged.
for backend; do
    package=tenon-backend-${backend//_/-} ini=/etc/tenon/tenon.d/$backend.ini
    stage "$package" "install-backend-$backend"
    install -m 755 /dev/stdin "$out/$package/DEBIAN/preinst" <<END
#!/bin/sh
[ ! -e $ini.removed ] || mv $ini.removed $ini
END
    install -m 755 /dev/stdin "$out/$package/DEBIAN/postrm" <<END
#!/bin/sh
[ "\$1" != remove ] || [ ! -e $ini ] || mv $ini $ini.removed
[ "\$1" != purge ] || rm -f $ini.removed
END
    pack "$package" "tenon (>= $version)" "tensor operators: the $backend backend"
done
rm -r "$out/debian"
