# SLABCORR_REQUIRE(PREFIX, MODULES, DEBIAN-PACKAGE)
# Sets PREFIX_CFLAGS and PREFIX_LIBS, or stops and names what to install.
AC_DEFUN([SLABCORR_REQUIRE],
[PKG_CHECK_MODULES([$1], [$2], [],
  [AC_MSG_ERROR([cannot find $2: install $3, or add its folder to PKG_CONFIG_PATH])])])

# SLABCORR_OPTIONAL(PREFIX, NAME, MODULE, PURPOSE, LIST)
# Defines HAVE_PREFIX, adds to OPTIONAL_CFLAGS and OPTIONAL_LIBS, and adds NAME to LIST_found or to
# LIST_missing.
AC_DEFUN([SLABCORR_OPTIONAL],
[AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out $4])])
have_library=no
AS_IF([test "$with_$2" != no], [PKG_CHECK_MODULES([$1], [$3], [have_library=yes], [:])])
AS_IF([test $have_library = yes],
      [AC_DEFINE([HAVE_$1], [1], [Define if $3 is available.])
       OPTIONAL_CFLAGS="$OPTIONAL_CFLAGS $$1_CFLAGS"
       OPTIONAL_LIBS="$OPTIONAL_LIBS $$1_LIBS"
       $5_found="$$5_found $2"],
      [test "$with_$2" = yes],
      [AC_MSG_ERROR([--with-$2 was given, but $3 cannot be found])],
      [$5_missing="$$5_missing $2"])])

# SLABCORR_CODEC(PREFIX, NAME, MODULE)
AC_DEFUN([SLABCORR_CODEC], [SLABCORR_OPTIONAL([$1], [$2], [$3], [the decoder from $3], [codecs])])
