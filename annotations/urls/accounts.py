from django.contrib.auth.views import LogoutView
from django.urls import path

from annotations.views import accounts

urlpatterns = [
    path("login/", accounts.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>/", accounts.setup, name="setup"),
    path("join/<str:token>/", accounts.join, name="join"),
    path("reset/", accounts.ResetRequest.as_view(), name="password_reset"),
    path("reset/<uidb64>/<token>/", accounts.Reset.as_view(), name="password_reset_confirm"),
    path("account/", accounts.account, name="account"),
    path("account/password/", accounts.ChangePassword.as_view(), name="account-password"),
    path("account/tokens/", accounts.create_token, name="account-token"),
    path("account/tokens/<int:pk>/revoke/", accounts.revoke_token, name="account-revoke"),
    path("account/reset-link/", accounts.reset_link, name="account-reset-link"),
]
