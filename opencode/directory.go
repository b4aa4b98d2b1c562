package opencode

// In loads the files for another directory of the same host, with any texts that
// [Project.WithTexts] gave p. The directory is written as [Host].Directory is.
func (p *Project) In(directory string) (*Project, error) {
	host := p.loaded.Host
	host.Directory = directory
	return load(host, p.loaded.texts)
}
