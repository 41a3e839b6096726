package ttlstore

type storeFile struct{}

func (s *Store[K, V]) closeFile() error { return nil }
