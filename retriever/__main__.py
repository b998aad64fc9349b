"""`python -m retriever`, for when the scripts folder is not on the PATH."""

from retriever.cli import main

if __name__ == "__main__":
    main(prog_name="retriever")
