"""The search: it proposes steps and certificates, none of which is trusted until the kernel has checked it."""
