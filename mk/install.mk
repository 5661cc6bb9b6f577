# `make install`, `make uninstall` and `make deb`.

PREFIX ?= /usr/local

.PHONY: install uninstall deb
# Through the environment, where a path may hold spaces and quotes.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
# The toolkit that `make setup` installs goes when the checkout does.
install: export OWN_CUPTI := $(if $(filter $(OWN_CUDA),$(CUDA_HOME)),$(OWN_CUDA)/lib)

install: all
install uninstall:
	@packaging/install.sh $@ $(BUILD)

deb: all
	@packaging/deb.sh $(BUILD)
