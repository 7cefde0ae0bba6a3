"""A repository on a real Gitea, a GitHub double or a GitLab double, behind one interface: `site.Site`."""
