"""What any long job needs: progress bars, a share of the cores, limits on input, and the wording of messages."""
