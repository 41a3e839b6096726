module github.com/ttlstore/ttlstore/contrib/scs

go 1.26.0

require (
	github.com/alexedwards/scs/v2 v2.9.0
	github.com/benbjohnson/clock v1.3.5
	github.com/ttlstore/ttlstore v0.0.0-20261225210351-211d91209b66
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/gofrs/flock v0.13.2 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f // indirect
	golang.org/x/sys v0.49.0 // indirect
)

replace github.com/ttlstore/ttlstore => ../..
