from physix.ui import launch

if __name__ == "__main__":
    launch()
