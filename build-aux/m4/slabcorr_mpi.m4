# SLABCORR_MPI
# Finds MPI through pkg-config, or takes MPI_CFLAGS and MPI_LIBS as they are given. Sets the
# conditional HAVE_MPI and mpi_summary.
AC_DEFUN([SLABCORR_MPI],
[AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out runs on several machines])],
  [], [with_mpi=check])
have_mpi=no
AS_IF([test "$with_mpi" != no],
  [for mpi_module in ompi-c mpich impi mvapich mvapich2 mpi-c; do
     PKG_CHECK_EXISTS([$mpi_module], [break])
   done
   PKG_CHECK_MODULES([MPI], [$mpi_module], [have_mpi=yes], [:])])
AS_IF([test $have_mpi = yes],
      [mpi_summary="yes ($MPI_LIBS)"
       AC_DEFINE([HAVE_MPI], [1], [Define if MPI is built in.])],
      [test "$with_mpi" = no], [mpi_summary="no (--without-mpi)"],
      [test "$with_mpi" = check], [mpi_summary="no (not found)"],
      [AC_MSG_ERROR([cannot find MPI: install libopenmpi-dev, or set MPI_CFLAGS and MPI_LIBS])])
AM_CONDITIONAL([HAVE_MPI], [test $have_mpi = yes])])
