from setuptools import find_packages, setup

# options/ is installed as dl2g_plugin/options. The link of that name serves only editable installs, because a Windows
# clone may not have links.
setup(
    packages=[*find_packages(include=["dl2g_plugin*"]), "dl2g_plugin.options"],
    package_dir={"dl2g_plugin.options": "options"},
)
