# SLABCORR_REQUIRE(PREFIX, MODULES, DEBIAN-PACKAGE)
# Sets PREFIX_CFLAGS and PREFIX_LIBS, or stops and names what to install.
AC_DEFUN([SLABCORR_REQUIRE],
[PKG_CHECK_MODULES([$1], [$2], [],
  [AC_MSG_ERROR([cannot find $2: install $3, or add its folder to PKG_CONFIG_PATH])])])

# SLABCORR_CODEC(PREFIX, NAME, MODULE)
# An optional decoder: defines HAVE_PREFIX and adds to CODEC_CFLAGS and CODEC_LIBS.
AC_DEFUN([SLABCORR_CODEC],
[AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out the decoder from $3])])
have_codec=no
AS_IF([test "$with_$2" != no], [PKG_CHECK_MODULES([$1], [$3], [have_codec=yes], [:])])
AS_IF([test $have_codec = yes],
      [AC_DEFINE([HAVE_$1], [1], [Define if $3 is available.])
       CODEC_CFLAGS="$CODEC_CFLAGS $$1_CFLAGS"
       CODEC_LIBS="$CODEC_LIBS $$1_LIBS"
       codecs_found="$codecs_found $2"],
      [test "$with_$2" = yes],
      [AC_MSG_ERROR([--with-$2 was given, but $3 cannot be found])],
      [codecs_missing="$codecs_missing $2"])])
