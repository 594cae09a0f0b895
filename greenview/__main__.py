"""`python -m greenview`."""

from greenview.cli.main import main

if __name__ == "__main__":
    main()
