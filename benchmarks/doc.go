// Package benchmarks measures ttlstore beside other Go stores. It has only benchmarks; README.md
// gives the method and the commands.
package benchmarks
