module github.com/ttlstore/ttlstore/contrib/valkey

go 1.26.0

require (
	github.com/ttlstore/ttlstore v0.0.0-20261225210351-211d91209b66
	github.com/stretchr/testify v1.12.1
	github.com/valkey-io/valkey-go v1.0.80
)

require (
	github.com/benbjohnson/clock v1.3.5 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/ttlstore/ttlstore => ../..
