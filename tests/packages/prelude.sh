# Each case has its own module cache, and its own `go` if it writes one to bin/.
export GOMODCACHE="$PWD/.cache" PATH="$PWD/bin:$PATH"

# publish DIR PATH VERSION: puts a directory into the module cache, and prints its lines for go.sum.
# Its files' checksum is the directory's name.
publish() {
	name=$(echo "$2" | sed 's/[A-Z]/!\L&/g')
	records="$GOMODCACHE/cache/download/$name/@v"
	mkdir -p "$records" "$GOMODCACHE/$name@$3"
	cp -R "$1/." "$GOMODCACHE/$name@$3"
	cp "$1/go.mod" "$records/$3.mod"
	printf 'h1:%s' "$1" >"$records/$3.ziphash"

	digits=$(cd "$1" && sha256sum go.mod | sha256sum | cut -c-64 | tr a-f A-F)
	echo "$2 $3 h1:$1"
	echo "$2 $3/go.mod h1:$(echo "$digits" | basenc -d --base16 | base64)"
}
