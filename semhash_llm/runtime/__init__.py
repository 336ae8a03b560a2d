"""Where stages run and where their results lie: threads or Ray, memory or a work folder."""
