package config

// Web is the settings of the HTTP interface.
type Web struct {
	// Pprof serves Go's profiles under /debug/pprof/.
	Pprof bool `yaml:"pprof"`
}

func (c *Config) checkWeb(*checker) {}
